format: jb-book
root: book/index
parts:
- caption: Start
  chapters:
  - file: book/studies/ibd/00_by_hand
    title: The whole method, by hand
  - file: book/start
- caption: Gut bacteria and IBD, by 16S
  chapters:
  - file: book/studies/ibd/index
    title: Question and findings
    sections:
    - file: book/studies/ibd/01_data_preparation
      title: What data are there?
    - file: book/studies/ibd/02_descriptive_statistics
      title: How do the predictors differ by outcome and by cohort?
    - file: book/studies/ibd/03_grouped_cv
      title: Does it work in an unseen cohort?
    - file: book/studies/ibd/04_leak_audit
      title: How much would a leak add?
    - file: book/studies/ibd/05_ablation
      title: Which modelling choices matter?
    - file: book/studies/ibd/06_transfer
      title: What survives the move to another cohort?
    - file: book/studies/ibd/07_shap
      title: What does the model rely on?
    - file: book/studies/ibd/15_reporting
      title: What goes in the paper?
- caption: 16S reads in irritable bowel syndrome
  chapters:
  - file: book/studies/amplicon/index
    title: Question and findings
    sections:
    - file: book/studies/amplicon/01_data_preparation
      title: What data are there?
    - file: book/studies/amplicon/03_grouped_cv
      title: Does it work in an unseen cohort?
    - file: book/studies/amplicon/13_tetramer_models
      title: Do models of 16S reads hold up in new studies?
    - file: book/studies/amplicon/14_sequence_networks
      title: Do networks that read the sequences do better?
- caption: Gut bacteria and IBD, by shotgun sequencing
  chapters:
  - file: book/studies/ibd_shotgun/index
    title: Question and findings
    sections:
    - file: book/studies/ibd_shotgun/01_data_preparation
      title: What data are there?
    - file: book/studies/ibd_shotgun/02_descriptive_statistics
      title: How do the predictors differ by outcome and by cohort?
    - file: book/studies/ibd_shotgun/03_grouped_cv
      title: Does it work in an unseen cohort?
    - file: book/studies/ibd_shotgun/04_leak_audit
      title: How much would a leak add?
    - file: book/studies/ibd_shotgun/05_ablation
      title: Which modelling choices matter?
    - file: book/studies/ibd_shotgun/06_transfer
      title: What survives the move to another cohort?
    - file: book/studies/ibd_shotgun/07_shap
      title: What does the model rely on?
- caption: Listeria in soil
  chapters:
  - file: book/studies/listeria/index
    title: Question and findings
    sections:
    - file: book/studies/listeria/01_data_preparation
      title: What data are there?
    - file: book/studies/listeria/02_descriptive_statistics
      title: How do the predictors differ by outcome and by cohort?
    - file: book/studies/listeria/03_grouped_cv
      title: Does it work in an unseen cohort?
    - file: book/studies/listeria/05_ablation
      title: Which modelling choices matter?
    - file: book/studies/listeria/07_shap
      title: What does the model rely on?
    - file: book/studies/listeria/11_spatial_validation
      title: Does it work far from where it was trained?
- caption: Insulin resistance from a routine blood panel
  chapters:
  - file: book/studies/insulin/index
    title: Question and findings
    sections:
    - file: book/studies/insulin/01_data_preparation
      title: What data are there?
    - file: book/studies/insulin/02_descriptive_statistics
      title: How do the predictors differ by outcome and by cohort?
    - file: book/studies/insulin/03_grouped_cv
      title: Does it work in an unseen cohort?
    - file: book/studies/insulin/05_ablation
      title: Which modelling choices matter?
    - file: book/studies/insulin/06_transfer
      title: What survives the move to another cohort?
    - file: book/studies/insulin/07_shap
      title: What does the model rely on?
    - file: book/studies/insulin/08_external_scoring
      title: What does the saved model say about a new cohort?
    - file: book/studies/insulin/10_continuous_outcome
      title: How well is the outcome predicted as a number?
    - file: book/studies/insulin/15_reporting
      title: What goes in the paper?
- caption: Response and survival after immunotherapy
  chapters:
  - file: book/studies/immunotherapy/index
    title: Question and findings
    sections:
    - file: book/studies/immunotherapy/01_data_preparation
      title: What data are there?
    - file: book/studies/immunotherapy/02_descriptive_statistics
      title: How do the predictors differ by outcome and by cohort?
    - file: book/studies/immunotherapy/03_grouped_cv
      title: Does it work in an unseen cohort?
    - file: book/studies/immunotherapy/06_transfer
      title: What survives the move to another cohort?
    - file: book/studies/immunotherapy/07_shap
      title: What does the model rely on?
    - file: book/studies/immunotherapy/15_reporting
      title: What goes in the paper?
    - file: book/studies/immunotherapy/16_revisions
      title: Does the result survive a reviewer's requests?
- caption: BreCol, cancer from 16S reads
  chapters:
  - file: book/studies/brecol/index
    title: Question and findings
    sections:
    - file: book/studies/brecol/13_tetramer_models
      title: Do models of 16S reads hold up in new studies?
- caption: Differential methylation
  chapters:
  - file: book/studies/methylation/index
    title: Question and findings
    sections:
    - file: book/studies/methylation/09_methylation
      title: Which CpGs differ between the groups?
- caption: Colorectal cancer from several kinds of data
  chapters:
  - file: book/studies/multiomics/index
    title: Question and findings
    sections:
    - file: book/studies/multiomics/01_data_preparation
      title: What data are there?
    - file: book/studies/multiomics/02_descriptive_statistics
      title: How do the predictors differ by outcome and by cohort?
    - file: book/studies/multiomics/12_multiomics_fusion
      title: Does combining blocks help?
- caption: Manual
  chapters:
  - file: book/manual/worked-example
  - file: book/manual/own-data
    sections:
    - file: book/manual/outcomes
    - file: book/manual/other-tables
    - file: book/manual/reporting
    - file: book/manual/microbiome
    - file: book/manual/reads
    - file: book/manual/insulin
  - file: book/manual/saved-models
    sections:
    - file: book/manual/serve
  - file: book/manual/validate
  - file: book/manual/chapters
  - file: book/manual/parameters
  - file: book/manual/commands
  - file: book/manual/python
    sections:
    - file: book/manual/reference
  - file: book/manual/methods
    sections:
    - file: book/manual/travels
    - file: book/manual/leaks
    - file: book/manual/shap
    - file: book/manual/spatial
    - file: book/manual/fusion
    - file: book/manual/networks
    - file: book/manual/methylation
  - file: book/manual/data-sources
  - file: book/manual/colab-and-clusters
    sections:
    - file: book/manual/gpu
  - file: book/manual/benchmarks
  - file: book/manual/limits
  - file: book/manual/glossary
  - file: book/manual/contributing
