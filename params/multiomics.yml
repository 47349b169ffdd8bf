seed: 2026
study:
  format: 2
  name: multiomics
  title: Colorectal cancer from several kinds of data
  question: >-
    Does combining metabolites, gut bacteria and clinical data detect colorectal cancer better
    than the best of them alone?
  original: |
    Cohorts often measure several kinds of thing in each person. Combining them might predict better, or might show what the measurements have in common. These are separate questions, with separate answers.

    The original analysis, by Riya Shet, asked both about colorectal (bowel) cancer in 4,596 people in UK Biobank, using blood metabolites, blood biochemistry and diet. Biochemistry alone predicted well, fusion added almost nothing, and the blocks shared an axis of HDL cholesterol. It filled the gaps in biochemistry with each class's own median before cross-validating, which writes the diagnosis into the predictors.
  background: |
    UK Biobank needs an application, so we apply the same design to a public cohort: Yachida and colleagues' 150 people with colorectal cancer and 127 healthy people, as curated in borenstein-lab/microbiome-metabolome-curated-data. Its blocks are faecal metabolites, gut genera, and age, sex, BMI, smoking and alcohol. Those with access can run the original design from params/restricted/multiomics_ukb.yml.

    For comparison with the markers found here, Yu and colleagues (Gut, volume 66, page 70) tied species of Fusobacterium, Peptostreptococcus, Parvimonas and Solobacterium to this cancer in other people, from China.
  left_out:
    - >-
      Its table of markers and papers. No citation is bundled, but you can give your own evidence
      file.
    - >-
      A Venn diagram. A table gives the overlap beside what chance would give.
  limits:
    - There is one cohort, so every figure is internal validation. Nothing here shows that the model works elsewhere.
    - The people, specimens and assays all differ from the original's. The comparison is of methods and conclusions, not of numbers.
    - Cases and controls were sampled once. A marker may be a consequence of the cancer, and this is not a screening test.
    - The genus table is an early version that its curators called temporary. Their species table comes from the same reads, so it is not used as a further block.
  published:
    - measure: Best single block
      value: "0.824"
      fact: best_block_auc
      why: Other data. Theirs is biochemistry, which was imputed by class.
    - measure: Metabolites alone
      value: "0.565"
      fact: metabolites_block_auc
      why: Theirs are in blood and ours in stool.
    - measure: Late fusion of all blocks
      value: "0.827"
      task: cancer_vs_healthy
      why: Other data, with the same 5 folds repeated 3 times. Ours prepares each block inside the fold.
    - measure: Gain of late fusion over the best block
      value: "+0.004"
      fact: fusion_gain
      why: Theirs has no interval. Ours is a paired difference, with a bootstrap of people.
    - measure: DIABLO, AUC
      value: about 0.59
      fact: diablo_auc
      why: Other data. Ours tunes its components and features inside each fold.
    - measure: DIABLO, balanced error rate
      value: "0.43"
      fact: diablo_balanced_error
      why: Other data. Ours is by centroid distance and weighted vote.
    - measure: First canonical correlation
      value: "0.884"
      fact: canonical_correlation
      why: >-
        Ours is in held-out rows. Both of their blood blocks measure HDL, so theirs may be
        agreement between assays.
    - measure: Metabolites confirmed by Boruta
      value: 0 of 50
      fact: metabolites_boruta_confirmed
      why: Other metabolites, and more of them.
    - measure: Late fusion with gaps filled by class
      value: "0.827"
      fact: per_class_imputation_auc
      why: A deliberate leak. This table has no gaps, so a tenth of its numbers are hidden first.
    - measure: A forest on simulated noise, with gaps filled by class
      value: not tested
      fact: per_class_imputation_noise_auc
      why: >-
        This leak may explain the published 0.824, but that is not proven: the original reports no
        missingness rates, and the simulation assumes 10%.

  data: {reader: yachida}
  outcome: diagnosis
  id: Sample
  single_cohort: true
  split: {folds: 5, repeats: 3}
  model:
    name: late_fusion
    params:
      preparation: &preparation
        metabolites: {transform: log, min_prevalence: 0.05}
        genera: {transform: log, min_prevalence: 0.05}
        clinical: {}
  compare:
    - {name: diablo, params: {preparation: *preparation}}
    - {name: random_forest, label: Concatenation}
  tasks:
    cancer_vs_healthy: {title: Cancer vs healthy, positive: cancer, negative: healthy}

  chapters: ["01", "02", "12"]
  key_chapter: "12"
  fusion:
    imputation_leak: true
