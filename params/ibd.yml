seed: 0
study:
  format: 2
  name: ibd
  title: Gut bacteria and IBD, by 16S
  question: >-
    Can gut bacteria tell Crohn's disease from ulcerative colitis, or either from no IBD, in a
    study that the model has never seen?
  original: |
    Crohn's disease (CD) and ulcerative colitis (UC) are the two main forms of inflammatory bowel disease (IBD). They are treated differently, and can be hard to tell apart even by endoscopy, so a test on stool would be welcome.

    The original analysis, Kingsolima/microbiome-disease-predictor, trained a boosted model on gut bacteria from the GMrepo database, and first reported an AUC above 0.9 from a random split. Its author withdrew that figure, held out whole projects instead, and listed what remained to be tried: other taxonomic ranks, other fold seeds, batch correction inside the folds, and more cohorts.
  background: |
    The original's tables are not redistributed, so we ask its questions of other data: ten studies that sequenced the bacterial 16S gene in stool and biopsies, harmonised to genus level in biobakery/ibd_paper. They name each person, which GMrepo does not, so a person's samples can be kept together. Two of them recruited from one cohort, PRISM, and count here as one. The leak audit adds the stool metagenomes of HMP2, the original's largest project. This study and its shotgun companion try everything on the author's list.

    The model is the package's default: heavily shrunk ridge regression blended with small boosted trees, on the logarithms of common taxa, with people and each study's classes weighted equally. The original's own recipe runs beside it. The ablation starts from the microbiome preset, whose steps can be changed one at a time. Both were developed on data that include these, so their margin over other models is optimistic here.
  left_out:
    - >-
      Its GMrepo tables, which were not available. Its recipe for them has run on generated files
      only.
    - >-
      Diet, drugs and disease activity as predictors, which the cohorts record too unevenly.
    - >-
      Training on shotgun data and testing on 16S. The two collections name genera from different
      taxonomies, so each is a study of its own.
    - >-
      Comparing transforms and class weights by accuracy and recall. We compare them by paired
      AUC, since calls also depend on the threshold.
  limits:
    - This is not a diagnostic test. Most patients were already diagnosed and treated, and drugs, surgery, diet and disease activity all alter the microbiome.
    - Only four studies hold both CD and UC, and one of them (Pouchitis) sampled people after surgery. Intervals are wide because studies are few, whatever the number of samples.
    - Stool and biopsies are modelled together, and most controls are patients who were found not to have IBD.
    - Each sample is scored alone, so nothing here speaks to progression or early detection.
  published:
    - measure: Crohn vs UC, projects held out
      value: "0.637"
      task: crohn_vs_uc
      why: >-
        Other data and another summary. The original pooled two folds of shotgun projects, with no
        interval; ours pools the AUC within each held-out 16S study.
    - measure: The original recipe on our folds
      value: "0.637"
      fact: original_recipe_auc
      why: >-
        L1 selection, XGBoost and an F1 threshold, with selection kept away from the rows that stop
        the boosting, and predictions from the best round.
    - measure: Accuracy, Crohn vs UC
      value: 0.64, where the commonest class gives 0.624
      fact: accuracy
      why: >-
        The original counted all held-out calls together. Ours is measured within each study that
        holds both diseases, and then pooled.
    - measure: Three classes, projects held out
      value: "0.646"
      task: three_class
      why: >-
        Both average each class against the rest. Ours does so within each study, over the classes
        that it holds.
    - measure: Crohn vs UC, random split (withdrawn)
      value: "0.913"
      fact: crohn_vs_uc_random_split_auc
      why: >-
        The same split, made on purpose: studies and people sit on both sides. The original also
        selected and tuned on its test rows.
    - measure: Three classes, random split (withdrawn)
      value: "0.899"
      fact: three_class_random_split_auc
    - measure: HMP2, Crohn vs UC with people kept apart
      value: not tested
      fact: hmp2_by_subject_auc
      why: >-
        The original blamed its inflated score on batches. HMP2 sampled each person many times, and
        the leak audit shows how much comes from recognising them.
    - measure: Spread of UC recall over fold assignments
      value: 0.54, from 0.06 to 0.60
      fact: fold_seed_recall_range
      why: Theirs is between two three-class runs; ours is the range of the binary task over many.
    - measure: Gain of the preset over a plain 200-tree forest, Crohn vs UC
      value: not tested
      fact: crohn_vs_uc_mean_gain_over_plain_forest
      why: In mean AUC within studies. The preset was developed on these data.
    - measure: The same gain, IBD vs control
      value: not tested
      fact: ibd_vs_control_mean_gain_over_plain_forest

  data: {reader: ma2022}
  outcome: disease
  cohort: cohort
  cohort_word: study
  subject: subject
  id: sample
  model: blend
  compare:
    - &ridge {name: logistic, transform: log, pseudocount: 1.0e-5, params: {C: 0.01}}
  tasks:
    crohn_vs_uc:
      title: Crohn vs UC
      positive: UC
      negative: CD
      describe: [sample_type, sex, age, antibiotics]
      compare:
        - *ridge
        - {name: random_forest, params: {n_estimators: 100}}
        - name: xgboost
          label: Original recipe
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
    ibd_vs_control: {title: IBD vs control, positive: [CD, UC], negative: control}
    three_class: {title: "Control, Crohn or UC", classes: [control, CD, UC]}
    hmp2:
      title: HMP2, Crohn vs UC
      auxiliary: true
      data: {reader: hmp2}
      cohort_word: site
      positive: UC
      negative: CD
      model: {name: random_forest, params: {n_estimators: 100, min_samples_leaf: 1}}

  chapters: ["00", "01", "02", "03", "04", "05", "06", "07", "15"]
  audit:
    model: {name: random_forest, params: {n_estimators: 100}}
    repeated: hmp2
  ablation:
    model: microbiome
    tasks: [crohn_vs_uc, ibd_vs_control]
    variants:
      Raw abundances: {transform: raw}
      Centred log-ratios: {transform: clr}
      Presence only: {transform: presence}
      No weights: {weights: []}
      Class weights only: {weights: [classes]}
      ComBat: {batch: combat}
      Centring by study: {batch: centre}
      ComBat (transductive): {batch: combat, transductive: true}
      Default model: {name: blend}
      Plain forest: {name: random_forest, params: {n_estimators: 200, min_samples_leaf: 1}}
  transfer:
    tasks: [crohn_vs_uc, ibd_vs_control]
