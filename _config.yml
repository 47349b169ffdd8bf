title: crosscohort
author: The crosscohort contributors
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [.*, runs, notebooks, src, tests, benchmarks]

# papermill executes the chapters; the book only renders them.
execute:
  execute_notebooks: "off"

parse:
  myst_enable_extensions: [colon_fence, deflist]

sphinx:
  # Adds each chapter's download and Colab link, and the wheel. It finds the repository's address.
  local_extensions:
    crosscohort.book.extension: src
  config:
    # Jupyter Book's usual list, less Thebe, which would load from a CDN, and others not used.
    extensions:
      - myst_nb
      - jupyter_book
      - sphinx_book_theme
      - sphinx_external_toc
      - sphinx_copybutton
      - sphinx_comments
      - crosscohort.book.extension
    html_static_path: [book/static]
    html_css_files: [book.css]
    html_theme_options:
      navbar_persistent: []
      use_download_button: false
      home_page_in_toc: true
    html_show_sourcelink: false
    html_copy_source: false
    myst_heading_anchors: 3
    myst_update_mathjax: false
    nb_code_prompt_show: Show bookkeeping code
    nb_code_prompt_hide: Hide bookkeeping code
