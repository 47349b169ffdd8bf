seed: 0
study:
  format: 1
  name: ibd
  title: IBD microbiome
  data: {reader: ma2022}
  outcome: disease
  cohort: cohort
  subject: subject
  id: sample
  model: microbiome
  tasks:
    crohn_vs_uc: {title: Crohn vs UC, positive: UC, negative: CD}
    ibd_vs_control: {title: IBD vs control, positive: [CD, UC], negative: control}
    three_class: {title: Three classes, classes: [control, CD, UC]}
  chapters: [03_grouped_cv]
