seed: 0
study:
  format: 2
  name: listeria
  title: Listeria in soil
  question: >-
    Can soil chemistry, climate and land use tell where Listeria lives, in places that were never
    sampled?
  original: |
    Listeria is a genus of bacteria that lives in soil and reaches food from there, so a map of risk could tell inspectors where to sample first. The original analysis (tkinley/Listeria-CatBoost-Predictor on GitHub) trained CatBoost on a survey of soil across the contiguous United States in 2017 and 2018, and tested it on cells of a 0.25° grid. It stopped its booster on the fold that it then scored, and chose its threshold on the scored predictions.
  background: |
    We use the same survey, published in the Cornell Food Safety AI Repository. A sample is positive if any Listeria species was isolated from it. The 34 predictors describe its position, soil chemistry, climate and surrounding land cover.

    There are no cohorts here, but samples were taken in clusters, and neighbours share their soil and weather. The grid's cells therefore stand in for cohorts, and no cell is on both sides of a split. To repair the two leaks, the number of rounds is fixed beforehand, and the threshold and calibration are learned inside each training fold. The spatial chapter reruns the original protocol for comparison, and adds the harder tests that its authors listed as missing.
  left_out:
    - >-
      Testing in another year or survey. There is one survey, so the spatial chapter holds out its
      latest samples.
    - >-
      A map of a random split beside a grid split, which would show each sample's place. We give
      the distance between training and test samples.
  limits:
    - >-
      Soil chemistry was measured for every positive sample but under half of the negative ones.
      Probabilities, predictive values and positivity describe that balanced subset, and overstate
      what a new survey would find.
    - >-
      Readings of zero or less for molybdenum and copper occur almost only in negative samples. That
      may be biology, or a batch of negatives assayed apart, which the file does not record and no
      spatial split would catch. The spatial chapter refits without those readings. A batch could
      also have shifted other assays, so the ablation chapter refits without any soil chemistry.
    - The outcome is any Listeria species, not only L. monocytogenes, the main human pathogen.
    - One survey of about a year supplies every sample. No other laboratory or country was tested.
    - Soil elements vary together and with geography, so a leading predictor need not be a cause.
  published:
    - measure: AUC, published protocol
      value: "0.936"
      fact: published_protocol_auc
      why: The same leak and settings, on other folds. Missing climate is filled in each fold.
    - measure: AUC, 0.25° cells
      value: "0.936"
      task: presence
      why: Ours is a smaller CatBoost that never sees the test fold.
    - measure: AUC, 0.5° cells
      value: "0.934"
      fact: grid_0_5_auc
      why: As above.
    - measure: AUC, 1° cells
      value: "0.928"
      fact: grid_1_auc
      why: As above.
    - measure: AUC, one state left out
      value: not done
      fact: leave_state_out_auc
      why: The original named this test as missing.
    - measure: AUC, latest samples left out
      value: not done
      fact: latest_rows_auc
      why: It named this one too.
    - measure: AUC without the zero readings
      value: not done
      fact: zeros_without_those_rows_auc
      why: They may mark a laboratory batch; see Limits.
    - measure: AUC of logistic regression
      value: "0.803"
      fact: logistic_regression_auc
      why: Ours shares CatBoost's folds and tunes its penalty in them.
    - measure: PR AUC
      value: "0.932"
      fact: pr_auc
      why: Ours has no early stopping, and sums steps, not trapezoids.
    - measure: F1
      value: "0.872"
      fact: nested_f1
      why: The original picked its threshold on the rows that it scored.
    - measure: Sensitivity
      value: "0.897"
      fact: sensitivity
      why: Each fold picks its own threshold on inner folds.
    - measure: Specificity
      value: "0.839"
      fact: specificity
      why: As above.
    - measure: Brier score after isotonic calibration
      value: "0.0945"
      fact: isotonic_brier
      why: Ours is scored on cells that the calibration has not seen.
    - measure: Share positive in the top 10% of risk
      value: "0.984"
      fact: positivity_top_10
      why: In both, half of all rows are positive by design.

  data: {reader: listeria}
  id: Sample
  grid: {latitude: Latitude, longitude: Longitude, degrees: 0.25}
  cohort_word: grid cell
  tasks:
    presence: {title: Listeria present, outcome: Listeria, positive: present}
  model: {name: catboost, params: {iterations: 300, depth: 6, border_count: 32}, threshold: f1}
  compare:
    - {name: kriging, label: Kriging (coordinates only), columns: [coordinates]}
    - random_forest
    - blend

  chapters: ["01", "02", "03", "05", "07", "11"]
  ablation:
    seeds: 10
    variants:
      Without coordinates: {without: [coordinates]}
      Without molybdenum and copper: {without: [Molybdenum*, Copper*]}
      Without soil chemistry: {without: [soil]}
      Soil chemistry only: {columns: [soil]}
      Coordinates only: {columns: [coordinates]}
  shap: {top_k: 10, cohort: State, without: [coordinates]}
  spatial:
    region: State
    date: Date
    suspect_zeros: [Molybdenum (mg/Kg), Copper (mg/Kg)]
    surface: Max temperature (°C)
    replication:
      name: catboost
      label: Published protocol
      params:
        iterations: 20000
        depth: 8
        learning_rate: 0.03
        l2_leaf_reg: 3
        border_count: 254
        eval_metric: AUC
      early_stopping: 300
