seed: 0
study:
  format: 2
  name: brecol
  title: BreCol, cancer from 16S reads
  question: Do microbiome classifiers of breast and colorectal cancer hold up in studies published later?
  original: |
    BreCol (github.com/jedick/BreCol) gathers 2,040 runs of the bacterial 16S gene in stool, from 26 studies of breast and colorectal cancer. The 14 studies published before 2023 form the development set, and the 12 since then the holdout. It asks two questions: cancer or healthy, and, among cancers, breast or colorectal. It chose its feature set on its test runs, and for cancer type it headlines the classifier that did best on the holdout.
  background: |
    The reads are public, but BreCol's copy is 13 GB, and we did not download it. We rebuilt the design and its split from the list of runs, and measured what knowing only a run's study would score. Each model score on these pages is quoted from BreCol, and labelled as published. The same methods run on real reads in our study of irritable bowel syndrome.

    After "crosscohort download brecol", the same parameter file fits every model, choosing the feature set and the classifier by leaving development studies out.
  left_out:
    - >-
      Tuning on its validation runs, which come from the training studies. We choose by leaving
      whole studies out.
    - >-
      Each study's country, which is not in BreCol's data files.
  limits:
    - Our models have run on this design with generated reads only, and no download from the real archive has been tried.
    - The published AUCs have no intervals, and take all runs together, which rewards recognising the study.
    - Each study covers one cancer, so cancer type cannot be told apart from study, and its holdout has in effect 12 observations.
    - The archive serves forward and reverse reads apart, and reads are drawn in one pass, so the sampled reads will not be BreCol's own.
    - The partition follows the year of publication, which is not the year of collection.
  published:
    - {measure: Training runs, value: "865", fact: train_runs}
    - {measure: Validation runs, value: "124", fact: validation_runs, why: "Not used here, as tuning leaves whole studies out of the training runs."}
    - {measure: Test runs, value: "248", fact: test_runs}
    - {measure: Holdout runs, value: "803", fact: holdout_runs}
    - measure: Diagnosis, test AUC of the baseline
      value: "0.50"
      fact: diagnosis_prevalence_test_auc
      why: The published baseline names the majority class. Ours knows each study's share of cases.
    - measure: Cancer type, test AUC of the baseline
      value: "0.50"
      fact: cancer_type_prevalence_test_auc
      why: Each study covers one cancer, so knowing the study gives the answer.
    - {measure: "Diagnosis, test AUC (SVM, CAP 5)", value: "0.77", fact: diagnosis_svm_on_cap_5_test_auc, why: Needs the reads.}
    - {measure: "Diagnosis, holdout AUC (SVM, CAP 5)", value: "0.60", fact: diagnosis_svm_on_cap_5_holdout_auc, why: Needs the reads.}
    - {measure: "Cancer type, test AUC (KNN, CAP 5)", value: "0.998", fact: cancer_type_knn_on_cap_5_test_auc, why: Needs the reads.}
    - measure: Cancer type, holdout AUC (KNN, CAP 5)
      value: "0.83"
      fact: cancer_type_knn_on_cap_5_holdout_auc
      why: Needs the reads. This is the best holdout score; the classifiers that did best on test gave 0.74 and 0.79.
    - {measure: "Cancer type, holdout AUC (HyenaDNA, MLP head)", value: 0.79 ± 0.10, fact: cancer_type_hyenadna_mlp_holdout_auc, why: "Needs the reads. By default, our network is small and not pretrained."}
  # Add `reads: FOLDER` if the files are not where `crosscohort download brecol` puts them.
  data: {reader: brecol}
  outcome: diagnosis
  cohort: study
  cohort_word: study
  subject: subject
  id: run
  split: {column: partition, holdout: holdout}
  tasks:
    diagnosis: {title: Cancer diagnosis, positive: [breast_cancer, colorectal_cancer], negative: healthy}
    cancer_type: {title: Cancer type, positive: colorectal_cancer, negative: breast_cancer}
  tetramers:
    split_column: split
    describe: [year, cancer studied, BioProject]
    published:
      AUC as published by BreCol, for all runs together (± is the SD over three seeds):
        - [Method, "Cancer diagnosis: test", "Cancer diagnosis: holdout", "Cancer type: test", "Cancer type: holdout"]
        - [KNN on tetramers, "0.71", "0.58", "0.96", "0.41"]
        - [SVM on tetramers, "0.70", "0.59", "0.996", "0.71"]
        - [Random forest on tetramers, "0.73", "0.57", "0.99", "0.66"]
        - [KNN on CAP 5, "0.69", "0.54", "0.998", "0.83"]
        - [SVM on CAP 5, "0.77", "0.60", "1.00", "0.74"]
        - [Random forest on CAP 5, "0.74", "0.57", "1.00", "0.79"]
        - ["HyenaDNA, linear head", 0.61 ± 0.02, 0.57 ± 0.02, 0.88 ± 0.01, 0.74 ± 0.07]
        - ["HyenaDNA, MLP head", 0.61 ± 0.04, 0.54 ± 0.03, 0.88 ± 0.02, 0.79 ± 0.10]
        - ["HyenaDNA, cosine head", 0.62 ± 0.01, 0.55 ± 0.02, 0.89 ± 0.01, 0.74 ± 0.08]
        - ["SetBERT, linear head", 0.61 ± 0.07, 0.55 ± 0.02, 0.98 ± 0.01, 0.66 ± 0.04]
        - ["SetBERT, MLP head", 0.61 ± 0.02, 0.58 ± 0.04, 0.98 ± 0.01, 0.62 ± 0.15]
        - ["SetBERT, cosine head", 0.65 ± 0.02, 0.56 ± 0.02, 0.97 ± 0.00, 0.71 ± 0.04]
      Diagnosis AUC in each study as published by BreCol, for its best CAP model:
        - [Study, Cancer, Part, Runs, AUC]
        - [AAM+13, Breast, Test, "9", "0.21"]
        - [GJH+15, Breast, Test, "19", "0.72"]
        - [GHB+18, Breast, Test, "20", "0.62"]
        - [BVW+21, Breast, Test, "29", "0.71"]
        - [BSR+22, Breast, Test, "7", "0.60"]
        - [WZK+22, Breast, Test, "15", "0.52"]
        - [ZZZ+22, Breast, Test, "8", "1.00"]
        - [ZTV+14, Colorectal, Test, "23", "0.98"]
        - [BRRS16, Colorectal, Test, "31", "0.73"]
        - [OKN+21, Colorectal, Test, "23", "0.35"]
        - [YDS+21, Colorectal, Test, "18", "1.00"]
        - [YWS+21, Colorectal, Test, "20", "0.92"]
        - [DLT+22, Colorectal, Test, "16", "0.78"]
        - [PCL+22, Colorectal, Test, "10", "0.88"]
        - [SKC+23, Breast, Holdout, "43", "0.58"]
        - [LBA+25, Breast, Holdout, "92", "0.51"]
        - [SYL+25, Breast, Holdout, "20", "0.50"]
        - [MTK+26, Breast, Holdout, "64", "0.47"]
        - [SVK+26, Breast, Holdout, "52", "0.68"]
        - [YTK+26, Breast, Holdout, "30", "0.69"]
        - [BWY+23, Colorectal, Holdout, "89", "0.66"]
        - [BRR+24, Colorectal, Holdout, "102", "0.61"]
        - [CAB+24, Colorectal, Holdout, "120", "0.68"]
        - [SGH+24, Colorectal, Holdout, "20", "0.52"]
        - [ARF+25, Colorectal, Holdout, "40", "0.70"]
        - [GYX+25, Colorectal, Holdout, "131", "0.68"]
  # networks: {size: published}   # fine-tunes the published checkpoints; needs a GPU
  chapters: [13_tetramer_models]  # With the reads, add 14_sequence_networks.
