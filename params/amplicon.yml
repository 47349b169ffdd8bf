seed: 0
study:
  format: 2
  name: amplicon
  title: 16S reads in irritable bowel syndrome
  question: Does a reference-free model of 16S reads recognise irritable bowel syndrome in new studies?
  original: |
    BreCol (github.com/jedick/BreCol) classifies cancer from reads of the bacterial 16S gene without a taxonomic database. It counts each four-letter word of DNA (a tetramer), or clusters the reads, and tests its models on studies published later.
  background: |
    BreCol's reads are a 13 GB download, so we apply the same methods to real reads that are small enough to fetch. The disease here is irritable bowel syndrome (IBS), not cancer.

    The data are ten studies that MetaIBS (github.com/bio-datascience/MetaIBS) denoised into sequence variants. They differ in platform, in region of the gene and in their share of cases. Seven form the development set. Fukui, Liu and the American Gut Project (AGP) are the holdout. The headline is an untuned support vector machine (SVM), fitted on every development run. The chapter on read models sets a fifth of those runs aside for testing, and chooses among tuned models.

    Twenty-four raw FASTQ files from two colorectal cancer studies serve as a worked example, from files to a model. They are too few to support a finding.
  left_out:
    - >-
      The pretrained HyenaDNA and SetBERT networks, whose checkpoints could not be fetched. We
      train small ones from scratch.
    - >-
      A sweep of HyenaDNA's context length. Each length is a separate run.
  limits:
    - Nothing here confirms or refutes BreCol's figures for cancer.
    - The holdout is a fixed set of studies, but unlike BreCol's it is not defined by a date.
    - Denoised variants lack the sequencing errors of raw reads, so their clusters are cleaner than BreCol's.
    - In Zhu, a small development study, single tetramers part cases from controls completely. The two may have been processed apart.
    - Three holdout studies give only a rough idea of a fourth. In AGP, by far the largest, participants report their own diagnosis.
  published:
    - measure: Test AUC, SVM on tetramers
      value: "0.70"
      fact: ibs_vs_healthy_svm_on_tetramers_test_auc
      why: BreCol's figure is for cancer and ours for IBS, so only the fall from test to holdout compares.
    - {measure: "Holdout AUC, SVM on tetramers", value: "0.59", fact: ibs_vs_healthy_svm_on_tetramers_holdout_auc, why: "Both take all holdout runs together, not each study apart."}
    - {measure: "Test AUC, SVM on CAP 5", value: "0.77", fact: ibs_vs_healthy_svm_on_cap_5_test_auc, why: "CAP 5 is a profile of 2,000 clusters of reads, BreCol's best feature set."}
    - {measure: "Holdout AUC, SVM on CAP 5", value: "0.60", fact: ibs_vs_healthy_svm_on_cap_5_holdout_auc, why: "Another disease, and other studies."}
  data: {reader: metaibs}
  outcome: disease
  cohort: study
  cohort_word: study
  id: run
  tasks:
    ibs_vs_healthy:
      title: IBS vs healthy
      positive: IBS
      subject: subject
      split: {column: partition, holdout: holdout}
    colorectal:
      title: Colorectal cancer vs healthy
      auxiliary: true
      data: {reader: colorectal_fastq}
      positive: cancer
      compare:
        - name: svm
          label: SVM on 100 clusters
          columns: reads
          represent: {name: cluster_profiles, clusters: 100}
          transform: clr
          pseudocount: 1.0e-6
  model: {name: svm, label: Untuned SVM on tetramers, columns: tetramers, transform: clr, pseudocount: 1.0e-6}
  tetramers:
    describe: [region, platform]
    example: colorectal
  chapters: ["01", "03", "13", "14"]
