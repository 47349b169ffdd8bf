# The design of Riya Shet's multi-omics study, for those who hold UK Biobank data.
# Copy this file beside a `data` folder laid out as below, and run `crosscohort run` on the copy.
# Each file has a row per participant and the column `eid`; every other column of a block is used.
# It has been run only on generated files of the published size: 4,596 people, and 50, 8 and 8 columns.
seed: 2026
study:
  format: 2
  name: multiomics_ukb
  title: Colorectal cancer in UK Biobank
  question: >-
    Does combining blood metabolites, biochemistry and diet detect colorectal cancer better than
    the best of them alone?
  background: |
    The original analysis filled gaps in biochemistry with each class's own median, and imputed and scaled before cross-validating. Here every such step is learned inside the training fold, without the label. The fusion chapter repeats the imputation by class on each block, labelled as a leak, so that its effect can be read off.
  limits:
    - There is one cohort, so every figure is internal validation.
    - Nothing is adjusted for age or sex, and the timing of diagnosis is not used.
  published:
    - {measure: Biochemistry alone, value: "0.824", fact: biochemistry_block_auc, why: The original imputed by class.}
    - {measure: Metabolomics alone, value: "0.565", fact: metabolomics_block_auc}
    - {measure: Diet alone, value: "0.512", fact: diet_block_auc}
    - {measure: Late fusion of all blocks, value: "0.827", task: cancer_vs_control}
    - {measure: Late fusion without diet, value: "0.827", fact: metabolomics_biochemistry_blocks_auc}
    - {measure: Gain over the best block, value: "+0.004", fact: fusion_gain}
    - {measure: "DIABLO, AUC", value: about 0.59, fact: diablo_auc}
    - {measure: "DIABLO, balanced error rate", value: "0.43", fact: diablo_balanced_error}
    - {measure: First canonical correlation, value: "0.884", fact: canonical_correlation, why: Ours is in held-out rows.}
    - {measure: Metabolites confirmed by Boruta, value: 0 of 50, fact: metabolomics_boruta_confirmed}
    - {measure: Diet items confirmed by Boruta, value: 0 of 8, fact: diet_boruta_confirmed}

  data:
    path: data/labels.csv   # eid, and status: CRC or control
    id: eid
    blocks:
      metabolomics: {path: data/metabolomics.csv}
      biochemistry: {path: data/biochemistry.csv}
      diet: {path: data/diet.csv, sentinels: [-1, -3]}
  outcome: status
  id: eid
  single_cohort: true
  split: {folds: 5, repeats: 3}
  model:
    name: late_fusion
    params:
      min_samples_leaf: [5, 25]
      preparation: &preparation
        metabolomics: {impute: knn, transform: log, pseudocount: 1}
        biochemistry: {transform: log, pseudocount: 1}
        diet: {transform: log, pseudocount: 1}
  compare:
    - {name: diablo, params: {preparation: *preparation}}
    - {name: random_forest, label: Concatenation, params: {min_samples_leaf: 5}}
  tasks:
    cancer_vs_control: {title: Cancer vs control, positive: CRC, negative: control}

  chapters: ["01", "02", "03", "12"]
  key_chapter: "12"
  fusion:
    pair: [metabolomics, biochemistry]
    imputation_leak: true
    # evidence: data/markers.csv   # marker, direction, pathway, PMID
