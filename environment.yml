# conda env create -f environment.yml && conda activate crosscohort && crosscohort run
name: crosscohort
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .
