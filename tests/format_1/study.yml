# Format 1, on simulated data. Never edit this folder: it stands for what users have stored.
seed: 3
study:
  format: 1
  name: frozen
  data: {path: simulated.csv, sentinels: [-9]}
  outcome: status
  positive: case
  cohort: site
  chapters: ["03"]
  tasks:
    logistic: {model: logistic}
    forest:
      model: {params: {n_estimators: 12}}
    xgboost:
      model:
        name: xgboost
        early_stopping: 5
        threshold: f1
        params: {rounds: 30, depth: 3, rate: 0.2, borders: 16, l2: 2, l1: 0.1, row_share: 0.8, tree_share: 0.8, level_share: 0.9, min_child_weight: 2, gamma: 0.1, stop_on_auc: true}
    catboost:
      model:
        name: catboost
        params: {rounds: 20, rate: 0.2, borders: 16, l2: 2, row_share: 0.8, level_share: 0.9}
        tune: {depth: [2, 3]}
    lightgbm:
      model:
        name: lightgbm
        params: {rounds: 20, depth: 3, rate: 0.2, l2: 2, l1: 0.1, row_share: 0.8, tree_share: 0.8, min_child_weight: 0.01, gamma: 0.01}
    preset: {model: microbiome}
    three_classes:
      outcome: grade
      classes: [low, mid, high]
      model: {name: xgboost, params: {rounds: 10}}
    continuous:
      outcome: score
      continuous: true
      auxiliary: true
      model: {name: lightgbm, params: {rounds: 20}}
