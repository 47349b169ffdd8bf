format: jb-book
root: book/index
parts:
- caption: Start
  chapters:
  - file: book/start
- caption: Gut bacteria and IBD, by 16S
  chapters:
  - file: book/studies/ibd/index
    title: Question and findings
    sections:
    - file: book/studies/ibd/01_data_preparation
    - file: book/studies/ibd/02_descriptive_statistics
    - file: book/studies/ibd/03_grouped_cv
    - file: book/studies/ibd/04_leak_audit
    - file: book/studies/ibd/05_ablation
    - file: book/studies/ibd/06_transfer
    - file: book/studies/ibd/07_shap
    - file: book/studies/ibd/15_reporting
- caption: Gut bacteria and IBD, by shotgun sequencing
  chapters:
  - file: book/studies/ibd_shotgun/index
    title: Question and findings
    sections:
    - file: book/studies/ibd_shotgun/01_data_preparation
    - file: book/studies/ibd_shotgun/02_descriptive_statistics
    - file: book/studies/ibd_shotgun/03_grouped_cv
    - file: book/studies/ibd_shotgun/04_leak_audit
    - file: book/studies/ibd_shotgun/05_ablation
    - file: book/studies/ibd_shotgun/06_transfer
    - file: book/studies/ibd_shotgun/07_shap
- caption: 16S reads in irritable bowel syndrome
  chapters:
  - file: book/studies/amplicon/index
    title: Question and findings
    sections:
    - file: book/studies/amplicon/01_data_preparation
    - file: book/studies/amplicon/02_descriptive_statistics
    - file: book/studies/amplicon/03_grouped_cv
    - file: book/studies/amplicon/13_tetramer_models
    - file: book/studies/amplicon/14_sequence_networks
    - file: book/studies/amplicon/15_reporting
- caption: Listeria in soil
  chapters:
  - file: book/studies/listeria/index
    title: Question and findings
    sections:
    - file: book/studies/listeria/01_data_preparation
    - file: book/studies/listeria/02_descriptive_statistics
    - file: book/studies/listeria/03_grouped_cv
    - file: book/studies/listeria/05_ablation
    - file: book/studies/listeria/07_shap
    - file: book/studies/listeria/11_spatial_validation
- caption: Insulin resistance from a routine blood panel
  chapters:
  - file: book/studies/insulin/index
    title: Question and findings
    sections:
    - file: book/studies/insulin/01_data_preparation
    - file: book/studies/insulin/02_descriptive_statistics
    - file: book/studies/insulin/03_grouped_cv
    - file: book/studies/insulin/05_ablation
    - file: book/studies/insulin/06_transfer
    - file: book/studies/insulin/07_shap
    - file: book/studies/insulin/08_external_scoring
    - file: book/studies/insulin/10_continuous_outcome
    - file: book/studies/insulin/15_reporting
- caption: BreCol, cancer from 16S reads
  chapters:
  - file: book/studies/brecol/index
    title: Question and findings
    sections:
    - file: book/studies/brecol/13_tetramer_models
    - file: book/studies/brecol/14_sequence_networks
- caption: Differential methylation
  chapters:
  - file: book/studies/methylation/index
    title: Question and findings
    sections:
    - file: book/studies/methylation/09_methylation
- caption: Colorectal cancer from several kinds of data
  chapters:
  - file: book/studies/multiomics/index
    title: Question and findings
    sections:
    - file: book/studies/multiomics/01_data_preparation
    - file: book/studies/multiomics/02_descriptive_statistics
    - file: book/studies/multiomics/03_grouped_cv
    - file: book/studies/multiomics/12_multiomics_fusion
- caption: Manual
  chapters:
  - file: book/manual/own-data
    sections:
    - file: book/manual/microbiome
    - file: book/manual/reads
    - file: book/manual/insulin
  - file: book/manual/saved-models
    sections:
    - file: book/manual/serve
  - file: book/manual/parameters
  - file: book/manual/commands
  - file: book/manual/python
  - file: book/manual/methods
    sections:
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
