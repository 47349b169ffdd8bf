seed: 0
study:
  format: 2
  name: methylation
  title: Differential methylation
  question: Do the CpGs that differ between two groups still differ once the groups' make-up is allowed for?
  original: |
    Methylation is a chemical mark on DNA, measured at sites called CpGs. The insulin-resistance study (changlabtw/CrossIR on GitHub) ends by comparing it between 246 people whom its model calls insulin resistant and 953 whom it does not. It tests each CpG alone, adjusts for nothing, and reports 22. Yet the groups differ in sex, and a blood sample is a mixture of cells, each kind with its own methylation.
  background: |
    Those arrays belong to Taiwan Biobank and need an application, so we run the same analysis on public blood arrays. GSE42861, as the omicwas package ships it, has 500 randomly chosen 450K CpGs in 336 people with rheumatoid arthritis and 322 controls, with sex, age, smoking and the fractions of seven kinds of blood cell. The published test stands beside a moderated linear model, which is fitted with no covariates, with the personal ones, and with the cells too.

    That subset is already clean, so the filters are also shown on the wateRmelon package's melon data: 12 arrays with detection p-values, missing readings and every kind of probe.
  left_out:
    - >-
      Enrichr, an online service. Enrichment runs offline, against the genes that were tested.
    - >-
      Gene aliases. Symbols are shown as the manifest gives them.
  limits:
    - The disease, people and array are not the published study's. Its 22 CpGs are neither confirmed nor refuted here.
    - Five hundred random CpGs are a thousandth of the array. They can show confounding, but will miss the few sites with an effect of their own, and cover too few genes for a strong test of gene sets.
    - A shift in blood cells may be part of the disease. Adjusting for it asks whether methylation differs within the same mixture, not whether the unadjusted differences are real.
  published:
    - measure: Hits under the published rule (Mann-Whitney and fold change)
      value: 22 of 332,284
      fact: hits_published_rule
      why: Other data, with 500 CpGs. The same rule, which adjusts for nothing.
    - measure: Hits in the linear model, unadjusted
      value: not done
      fact: hits_unadjusted_masked
      why: Cross-reactive probes are masked. With no threshold on the fold change, small shifts count.
    - measure: The same, adjusted for sex, age, smoking and cell fractions
      value: not done
      fact: hits_cell_adjusted_masked
      why: The published analysis adjusts for none of these.
    - measure: Share of autosomal CpGs lost by requiring a reading from everyone
      value: "0.606"
      fact: melon_share_incomplete
      why: Ours is from melon's 12 arrays. The loss grows with each sample, and the study had 1,199.

  data: {reader: gse42861}
  id: sample
  single_cohort: true
  tasks:
    arthritis: {title: Arthritis vs control, outcome: disease, positive: arthritis}
    melon:
      title: The melon arrays
      auxiliary: true
      data: {reader: melon}
      outcome: sex
      positive: male
  methylation:
    adjustments:
      unadjusted: []
      person_adjusted: [sex, age, smoking]
      # The seven fractions sum to 1, so neutrophils are left out.
      cell_adjusted:
        [sex, age, smoking, CD4 T cells, CD8 T cells, monocytes, B cells, NK cells, eosinophils]
    further_tasks: [melon]
  chapters: [09_methylation]
