seed: 0
study:
  format: 2
  name: ibd_shotgun
  title: Gut bacteria and IBD, by shotgun sequencing
  question: >-
    Can species in stool metagenomes recognise inflammatory bowel disease (IBD), and its form, in
    a project that the model has never seen, and do they travel better than genera?
  original: |
    The original analysis, Kingsolima/microbiome-disease-predictor, told Crohn's disease (CD) from ulcerative colitis (UC) by the species in stool metagenomes, in which all of a sample's DNA is sequenced. It left open whether genera would generalise better, alone or beside species.
  background: |
    Its tables are not redistributed, so we try species, genera and both on seven public shotgun projects, profiled at both ranks in whchenlab/GMModels.

    That source splits some projects into a CD file and a UC file, which list different taxa and repeat the same controls. Stacked carelessly, a zero could reveal the file, and so the diagnosis. Here a project keeps only the taxa that all its files list, and each control counts once.

    The model is the package's default, ridge regression blended with small boosted trees, on species. The ablation starts from the microbiome preset, whose steps can be changed one at a time. Both were developed on data that include these, so their margin over other models is optimistic here.
  left_out:
    - >-
      Its GMrepo tables, which were not available. Its recipe for them has run on generated files
      only.
    - >-
      Diet, drugs and disease activity as predictors, which the cohorts record too unevenly.
    - >-
      Training on shotgun data and testing on 16S. The two collections name genera from different
      taxonomies, so each is a study of its own.
  limits:
    - This is not a diagnostic test. Healthy volunteers are easier to tell from patients than the people whom a clinic must sort.
    - People are unknown in four projects, where each sample counts as a person. Projects from one centre may also share people.
    - Only four projects hold both CD and UC, and one of those has few people, each sampled many times.
    - The source names the taxa that carry nearly all the abundance. The rest appear by their NCBI number.
  published:
    - measure: Crohn vs UC, projects held out
      value: "0.637"
      task: crohn_vs_uc
      why: >-
        The same technology but other projects. The original pooled two folds, with no interval;
        ours pools the AUC within each held-out project.
    - measure: The original recipe on our folds
      value: "0.637"
      fact: original_recipe_auc
      why: >-
        L1 selection, XGBoost and an F1 threshold, with selection kept away from the rows that stop
        the boosting, and predictions from the best round.
    - measure: Three classes, projects held out
      value: "0.646"
      task: three_class
      why: >-
        Both average each class against the rest. Ours does so within each project, and two of them
        hold only CD and controls, which are the easiest classes to tell apart.
    - measure: Crohn vs UC, random split (withdrawn)
      value: "0.913"
      fact: crohn_vs_uc_random_split_auc
      why: >-
        The same split, made on purpose: projects and people sit on both sides. The original also
        selected and tuned on its test rows.
    - measure: IBD vs healthy, one project left out (GMModels)
      value: 0.84 for CD, 0.68 for UC
      task: ibd_vs_control
      why: >-
        Theirs are the means of five and three projects in their Table S2, after correcting all
        projects together with the diagnosis as a covariate. Ours joins both diseases, and corrects
        nothing with held-out labels.
    - measure: Genera in place of species, Crohn vs UC
      value: proposed
      fact: crohn_vs_uc_genera_change
      why: The paired change in AUC from species alone.
    - measure: Genera in place of species, IBD vs control
      value: proposed
      fact: ibd_vs_control_genera_change
    - measure: Genera beside species, Crohn vs UC
      value: proposed
      fact: crohn_vs_uc_species_and_genera_change
    - measure: Gain of the preset over a plain 200-tree forest, Crohn vs UC
      value: not tested
      fact: crohn_vs_uc_mean_gain_over_plain_forest
      why: In mean AUC within projects. The preset was developed on these data.
    - measure: The same gain, IBD vs control
      value: not tested
      fact: ibd_vs_control_mean_gain_over_plain_forest

  data: {reader: li2023}
  outcome: disease
  cohort: cohort
  cohort_word: project
  subject: subject
  id: sample
  model: {name: blend, columns: [species]}
  compare:
    - &ridge {name: logistic, columns: [species], transform: log, pseudocount: 1.0e-5, params: {C: 0.01}}
  tasks:
    crohn_vs_uc:
      title: Crohn vs UC
      positive: UC
      negative: CD
      compare:
        - *ridge
        - {name: random_forest, columns: [species]}
        - name: xgboost
          label: Original recipe
          columns: [species]
          select_l1: 0.1
          early_stopping: 30
          threshold: f1
          params:
            n_estimators: 500
            max_depth: 6
            learning_rate: 0.05
            subsample: 0.8
            colsample_bytree: 0.8
            eval_metric: auc
    ibd_vs_control: {title: IBD vs control, positive: [CD, UC, IBD], negative: control}
    three_class: {title: "Control, Crohn or UC", classes: [control, CD, UC]}

  chapters: ["01", "02", "03", "04", "05", "06", "07"]
  audit:
    model: {name: random_forest, columns: [species], params: {n_estimators: 100}}
  ablation:
    model: {preset: microbiome, columns: [species]}
    tasks: [crohn_vs_uc, ibd_vs_control]
    variants:
      Genera: {columns: [genus]}
      Species and genera: {columns: [species, genus]}
      Raw abundances: {transform: raw}
      Centred log-ratios: {transform: clr}
      Presence only: {transform: presence}
      No weights: {weights: []}
      ComBat: {batch: combat}
      Centring by project: {batch: centre}
      ComBat (transductive): {batch: combat, transductive: true}
      Default model: {name: blend}
      Plain forest: {name: random_forest, params: {n_estimators: 200, min_samples_leaf: 1}}
  transfer:
    tasks: [crohn_vs_uc, ibd_vs_control]
