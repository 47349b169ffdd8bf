# The published design of changlabtw/CrossIR, for those who hold KNHANES and Taiwan Biobank.
# Copy this file beside a `data` folder laid out as below, and run `crosscohort run` on the copy.
# It has been run only on generated files in these layouts.
seed: 0
study:
  format: 2
  name: insulin_knhanes_twb
  title: Insulin resistance in the US, Korea and Taiwan
  question: >-
    Does a model of insulin resistance carry between the US and Korea, and do the people it labels
    in Taiwan differ in DNA methylation?
  background: |-
    NHANES 1999-2012 and KNHANES 2019-2021 both measure fasting insulin, so each tests a model trained on the other. A model trained on both then labels Taiwan Biobank, which does not measure insulin, and its participants with methylation arrays are compared by that label.

    The main analysis bridges the NHANES assays, excludes people who were pregnant, had not fasted or had results in the diabetic range, and chooses the top 20 features inside each training fold. The published protocol runs beside it, as a labelled replication.
  limits:
    - Two surveys give two tests of transfer, which is too few to say what a third country would see.
    - No equation bridges the Korean insulin assay to the American one, so a difference in prevalence may be one of assays.
    - Taiwan Biobank has no measured label. Its methylation groups are predictions from age, sex, body size and blood chemistry, and any of those may explain a difference between them.

  data: &surveys
    reader: insulin
    nhanes: [1999, 2001, 2003, 2005, 2007, 2009, 2011]
    # The published split depends on this order.
    knhanes:
      - data/knhanes/hn20_all.sas7bdat
      - data/knhanes/hn21_all.sas7bdat
      - data/knhanes/hn19_all.sas7bdat
  outcome: status
  positive: resistant
  cohort: survey
  cohort_word: survey
  id: id
  predictors: [241 features, TyG, TG / HDL]
  survey: {weight: weight, stratum: stratum, cluster: cluster}

  model:
    name: catboost
    label: CatBoost (top 20)
    columns: &all [241 features]
    top_k: 20
    params: &pooled_trees {iterations: 371, depth: 4, learning_rate: 0.0533, l2_leaf_reg: 4.065, rsm: 0.989}

  tasks:
    # With two surveys, leaving one out is transfer in both directions.
    insulin_resistance:
      title: Insulin resistance
      compare:
        - &catboost {name: catboost, columns: *all, params: *pooled_trees, calibration: none}
        - &xgboost {name: xgboost, columns: *all, calibration: none}
        - &lightgbm {name: lightgbm, columns: *all, calibration: none}
        - &vote {name: vote, members: [*catboost, *xgboost, *lightgbm], calibration: none}
        - &logistic {name: logistic, columns: [logarithms], params: {C: 1}, calibration: none}
        - {<<: *logistic, label: Logistic on 241 features, columns: *all, params: {C: 0.01}}
        - {<<: *logistic, label: BMI x glucose, columns: [BMI x glucose]}
        - {<<: *logistic, label: TyG, columns: [TyG]}
        - {<<: *logistic, label: TG/HDL, columns: [TG / HDL]}

    replication: &replication
      title: Pooled, 70/30
      replication: true
      data: {<<: *surveys, protocol: published}
      single_cohort: true
      split: {column: partition, holdout: [test]}
      model: &published
        name: catboost
        columns: *all
        params: {<<: *pooled_trees, border_count: 254}
        weights: [classes]
        calibration: none
    replication_vote:
      <<: *replication
      title: Pooled, 70/30, soft vote
      model:
        name: vote
        columns: *all
        weights: [classes]
        calibration: none
        members:
          - {name: catboost, params: {<<: *pooled_trees, border_count: 254}}
          - name: xgboost
            params:
              {n_estimators: 345, max_depth: 3, learning_rate: 0.0574, reg_lambda: 9.947, reg_alpha: 2.459, colsample_bylevel: 0.771,
               colsample_bytree: 0.856, subsample: 0.669, min_child_weight: 2.135, gamma: 2.943,
               max_bin: 256}
          - name: lightgbm
            params:
              {n_estimators: 999, max_depth: 3, learning_rate: 0.0154, reg_lambda: 2.087, reg_alpha: 6.18, colsample_bytree: 0.669,
               min_child_weight: 1.205, max_bin: 255}
    to_knhanes: &transfer
      title: NHANES to KNHANES
      replication: true
      data: {<<: *surveys, protocol: published}
      split: {holdout: [KNHANES]}
      model:
        <<: *published
        params:
          iterations: 973
          depth: 4
          learning_rate: 0.0139
          l2_leaf_reg: 9.816
          rsm: 0.501
          border_count: 254
    to_nhanes:
      <<: *transfer
      title: KNHANES to NHANES
      split: {holdout: [NHANES]}
      model:
        <<: *published
        params:
          iterations: 373
          depth: 4
          learning_rate: 0.038
          l2_leaf_reg: 8.304
          rsm: 0.993
          border_count: 254

    homa_ir:
      title: ln HOMA-IR
      auxiliary: true
      outcome: ln_HOMA_IR
      continuous: true
      where: {survey: KNHANES}
      cohort: cohort
      cohort_word: survey year
      predictors: [17 features]
      model: catboost
      compare: [linear, polynomial, random_forest, xgboost, lightgbm]

  chapters: ["01", "02", "03", "05", "06", "07", "08", "09", "10", "15"]
  ablation:
    model: {<<: *xgboost, label: XGBoost on 241 features}
    variants:
      9 features: {columns: [9 features]}
      17 features: {columns: [17 features]}
      57 features: {columns: [57 features]}
    seeds: 0
  transfer:
    models: [*xgboost, *lightgbm, *vote, *logistic]
  shap:
    model: *catboost
  external:
    title: Taiwan Biobank
    # It holds release_list_survey.csv, measure/release_list_measure.csv and lab_info.csv.
    data: {reader: insulin, taiwan_biobank: data/twb}
    marker: TG / HDL
  methylation:
    groups: predicted
    id: MET_ID
    arrays:
      betas: data/twb/MET.zip
      exports: "*_nor.txt"
      manifest: data/twb/Epic_annotation.tsv
      masks:
        cross-reactive: public:methylation/cross_reactive/13059_2016_1066_MOESM1_ESM.csv
      gene_sets: [public:methylation/gene_sets/ReactomePathways.gmt]
  regression:
    blocks: [9 features]
  reporting:
    subgroups: [sex, age, ethnicity]

  published:
    - {measure: Pooled participants, value: "26,798", fact: replication_n}
    - {measure: Insulin resistant among them, value: "9,409", fact: replication_events}
    - {measure: CatBoost AUC on the 30% hold-out, value: "0.880", fact: replication_auc}
    - {measure: Soft vote AUC on the 30% hold-out, value: "0.880", fact: replication_vote_auc}
    - measure: AUC, NHANES to KNHANES
      value: 0.861 to 0.862
      fact: to_knhanes_auc
      why: &whole The published models train on 70% of their survey, and ours on all of it.
    - {measure: "AUC, KNHANES to NHANES", value: 0.860 to 0.862, fact: to_nhanes_auc, why: *whole}
    - measure: Taiwan Biobank participants
      value: "92,734"
      fact: external_n
      why: Ours excludes results in the diabetic range, and keeps people with a missing measurement.
    - measure: Share of them called resistant
      value: "0.211"
      fact: external_called_share
      why: The published model weights the positive class. Ours is calibrated.
