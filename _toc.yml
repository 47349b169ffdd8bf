format: jb-book
root: book/index
parts:
- caption: Start
  chapters:
  - file: book/start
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
