seed: 0
study:
  format: 2
  name: insulin
  title: Insulin resistance from a routine blood panel
  question: >-
    Can a routine examination, with no insulin assay, find insulin resistance in adults without
    diabetes, in survey years and ethnic groups that the model has never seen?
  original: |
    Insulin resistance, in which the body responds poorly to insulin, comes before type 2 diabetes. Finding it takes a fasting insulin assay that routine panels leave out. The published study (changlabtw/CrossIR on GitHub) predicts it, as an index (HOMA-IR) above 2.5, from age, sex and 14 routine measurements expanded to 241 features. It trains on the US and Korean national surveys, NHANES and KNHANES, and then labels Taiwan Biobank.
  background: |
    The Korean and Taiwanese data must be obtained from their holders, so we use the ten NHANES cycles of 1999 to 2018, each as a cohort. The last three, which the published study did not use, also stand in for the unlabelled cohort: a model saved from the first seven scores them with insulin hidden.

    NHANES changed its insulin assay several times, so one cut-off means different things in different years. Here insulin and glucose are put on one scale with the CDC's equations. People who were pregnant, had not fasted or had results in the diabetic range are excluded. The top 20 features are chosen inside each training fold, and probabilities are calibrated. The published protocol runs once, as a labelled replication.

    Glucose is both a predictor and half of the label, so chance is too low a bar. Every model is set beside logistic regression and three scores that need no training.
  left_out:
    - >-
      KNHANES and Taiwan Biobank. Their designs have run on generated files only.
    - >-
      The Bayesian search for settings. The replication uses those that it found.
    - >-
      Tests of normality, which used fitted parameters and so gave invalid p-values.
  limits:
    - Every cycle comes from one country and one survey. Transfer between cycles, or between ethnic groups within the US, is an easier test than transfer to Korea or Taiwan.
    - HOMA-IR is itself a surrogate for insulin resistance, measured once, and 2.5 is a convention.
    - The CDC's bridging equations are regressions. They align the assays on average, and not for each person. What drift remains between cycles may be in the assays or in the population, and good calibration overall can hide it, so read the calibration cycle by cycle.
    - Survey weights are used for prevalence only. Performance describes the sample, which over-represents minorities and older people.
    - NHANES identifies Asian participants only from 2011. Before that they count as Other, so a difference in their calibration is mixed up with the drift between cycles.

  data:
    reader: insulin
    nhanes: [1999, 2001, 2003, 2005, 2007, 2009, 2011, 2013, 2015, 2017]
  outcome: status
  positive: resistant
  cohort: cohort
  cohort_word: survey cycle
  id: id
  predictors: [241 features, TyG, TG / HDL]
  survey: {weight: weight, stratum: stratum, cluster: cluster}

  model:
    name: catboost
    label: CatBoost (top 20)
    columns: &all [241 features]
    top_k: 20
    params: &trees {iterations: 200, learning_rate: 0.08, rsm: 0.25}

  tasks:
    insulin_resistance:
      title: Insulin resistance
      # Only these models' AUCs are compared, and calibration does not change those.
      compare:
        - &catboost {name: catboost, columns: *all, params: *trees, calibration: none}
        - &xgboost
          name: xgboost
          columns: *all
          params: &shallow {n_estimators: 150, learning_rate: 0.08, max_depth: 3, colsample_bytree: 0.25}
          calibration: none
        - &lightgbm {name: lightgbm, columns: *all, params: *shallow, calibration: none}
        - {name: vote, members: [*catboost, *xgboost, *lightgbm], calibration: none}
        - {name: blend, columns: *all}
        - &logistic
          name: logistic
          columns: [logarithms]
          params: {C: 1}
          calibration: none
        - {<<: *logistic, label: Logistic on 241 features, columns: *all, params: {C: 0.01}}
        - {<<: *logistic, label: BMI x glucose, columns: [BMI x glucose]}
        - {<<: *logistic, label: TyG, columns: [TyG]}
        - {<<: *logistic, label: TG/HDL, columns: [TG / HDL]}

    replication:
      title: Published protocol, NHANES 1999-2012
      replication: true
      data:
        reader: insulin
        nhanes: &early [1999, 2001, 2003, 2005, 2007, 2009, 2011]
        protocol: published
      single_cohort: true
      split: {column: partition, holdout: [test]}
      model:
        name: catboost
        columns: *all
        params:
          iterations: 973
          depth: 4
          learning_rate: 0.0139
          l2_leaf_reg: 9.816
          rsm: 0.501
          border_count: 254
        weights: [classes]
        calibration: none

    early_cycles:
      title: Insulin resistance, 1999-2012
      auxiliary: true
      data: {reader: insulin, nhanes: *early}
      split: {folds: 3}

    homa_ir:
      title: ln HOMA-IR
      auxiliary: true
      outcome: ln_HOMA_IR
      continuous: true
      predictors: [17 features]
      split: {folds: 5}
      model: catboost
      compare:
        - linear
        - polynomial
        - {name: random_forest, params: {n_estimators: 50}}
        - xgboost
        - lightgbm
        - blend

  chapters: ["01", "02", "03", "05", "06", "07", "08", "10", "15"]
  ablation:
    model: {<<: *xgboost, label: XGBoost on 241 features}
    variants:
      9 features: {columns: [9 features], params: &narrow {n_estimators: 150, learning_rate: 0.08, max_depth: 3}}
      17 features: {columns: [17 features], params: *narrow}
      57 features: {columns: [57 features]}
      17 features without glucose:
        {columns: [17 features], without: [glucose], params: *narrow}
    seeds: 0
  transfer:
    cohort: ethnicity
    models: [*logistic]
  shap:
    model: *catboost
  external:
    title: NHANES 2013-2018
    task: early_cycles
    data: {reader: insulin, nhanes: [2013, 2015, 2017]}
    marker: TG / HDL
  regression:
    blocks: [9 features]
  reporting:
    subgroups: [sex, age, ethnicity]

  published:
    - {measure: "Participants, NHANES 1999-2012", value: "11,660", fact: replication_n, why: Same protocol.}
    - {measure: Insulin resistant among them, value: "5,183", fact: replication_events, why: Same protocol.}
    - measure: CatBoost AUC on the 30% hold-out
      value: "0.868"
      fact: replication_auc
      why: Same protocol, split and tuned settings.
    - measure: AUC of CatBoost on its top 20 features
      value: 0.880 (0.872 to 0.887)
      task: insulin_resistance
      why: >-
        Theirs pools NHANES with KNHANES, and ranks the features on the test set. Ours holds out
        whole NHANES cycles, and ranks them in training.
    - measure: Calibration intercept
      value: "-0.574"
      fact: calibration_intercept
      why: Theirs weights the positive class, and is not calibrated afterwards.
    - measure: AUC in another cohort
      value: 0.860 to 0.862
      fact: external_auc
      why: Theirs is between NHANES and KNHANES; ours is from NHANES 1999-2012 to 2013-2018.
    - measure: KS distance in TG/HDL, predicted against measured positives
      value: "0.078"
      fact: external_marker_ks
      why: Theirs is in Taiwan Biobank, and ours in NHANES 2013-2018. Both checks are circular.
    - measure: R² of CatBoost for ln HOMA-IR, 17 features
      value: "0.572"
      fact: regression_r2
      why: Theirs is on random folds of KNHANES; ours is on held-out NHANES cycles.
