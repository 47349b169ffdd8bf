# The original IBD analysis on its own data. Download sample_to_run_info and species_abundance
# from GMrepo (https://gmrepo.humangut.info), copy this file, and point `data` at them.
seed: 42
study:
  format: 2
  name: ibd_gmrepo
  title: Gut bacteria and IBD, in GMrepo
  question: >-
    Can species profiles from GMrepo tell Crohn's disease from ulcerative colitis in a project that
    the model has never seen?
  background: |
    These are the data, models and numbers of folds of Kingsolima/microbiome-disease-predictor: species abundances from every GMrepo project with an IBD case, L1 selection, and then XGBoost or a random forest, tested on folds of whole projects.

    Four things differ. Selection never sees the rows that stop the boosting. Predictions come from the best round rather than the last. Probabilities are calibrated. The headline is the AUC within each project, with an interval; the original's pooled AUC is shown second.
  limits:
    - GMrepo does not name people. Its largest project sampled each person many times, so the intervals are too narrow unless `subjects` maps runs to people.
    - Two projects hold most of the cases, and several hold only one of the two diseases.
    - GMrepo grows, so a newer download will not have the original's 2,838 samples.
  published:
    - measure: Crohn vs UC, projects held out
      value: "0.637"
      task: crohn_vs_uc
      why: The original pooled all held-out predictions; ours pools the AUC within each project.
    - measure: Three classes, projects held out
      value: "0.646"
      task: three_class
    - measure: Crohn vs UC, random split (withdrawn)
      value: "0.913"
      fact: crohn_vs_uc_random_split_auc
      why: The same mistake, repeated on purpose.

  data:
    reader: gmrepo
    runs: data/gmrepo/sample_to_run_info.csv
    abundances: data/gmrepo/species_abundance.csv
    # taxonomy: data/gmrepo/superkingdom2descendents.txt.gz
    # subjects: data/gmrepo/subjects.csv
  outcome: disease
  cohort: cohort
  cohort_word: project
  subject: subject
  id: sample
  compare:
    - name: random_forest
      columns: [species]
      select_l1: 0.1
      params: {n_estimators: 300, max_depth: 20, max_features: 1.0, min_samples_leaf: 1}
    - {preset: microbiome, columns: [species]}
    - {name: logistic, columns: [species], transform: log, pseudocount: 1.0e-5, params: {C: 0.01}}
  tasks:
    crohn_vs_uc:
      title: Crohn vs UC
      positive: UC
      negative: CD
      split: {kind: grouped_kfold, folds: 2}
      model:
        name: xgboost
        columns: [species]
        select_l1: 0.1
        early_stopping: 30
        threshold: f1
        params:
          n_estimators: 500
          max_depth: 6
          learning_rate: 0.05
          max_bin: 256
          subsample: 0.8
          colsample_bytree: 0.8
          eval_metric: auc
    three_class:
      title: Control, Crohn or UC
      classes: [control, CD, UC]
      split: {kind: grouped_kfold, folds: 3}
      model:
        name: xgboost
        columns: [species]
        select_l1: 0.1
        early_stopping: 30
        params:
          n_estimators: 300
          max_depth: 6
          learning_rate: 0.1
          max_bin: 256
          subsample: 0.8
          colsample_bytree: 0.8

  chapters: ["01", "02", "03", "04", "05", "06", "07"]
  ablation:
    variants:
      Genera: {columns: [genus]}
      Species and genera: {columns: [species, genus]}
      # The original's pseudocounts of 1 and 1e-6 were in percent; these are fractions.
      Logarithms: {transform: log, pseudocount: 0.01}
      Centred log-ratios: {transform: clr, pseudocount: 1.0e-8}
      Class weights: {weights: [classes]}
      ComBat: {batch: combat}
