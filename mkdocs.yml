site_name: bayesjax
site_description: Objective Bayesian hypothesis tests on JAX
# Pages link to each other by file name, so the built site can be read from disk.
use_directory_urls: false
exclude_docs: |
  *.py
  __pycache__/

theme:
  name: readthedocs
  highlightjs: false

nav:
  - Quick start: index.md
  - Tasks:
      - lifetimes.md
      - groups.md
      - many-tests.md
      - designing-a-study.md
      - simulation.md
      - differentiating.md
  - Reference:
      - choosing-a-test.md
      - reading-results.md
      - priors.md
      - files.md
      - command-line.md
      - coming-from.md
      - api.md
      - mathematics.md
      - precision.md
      - speed.md
  - Extending:
      - writing-a-model.md
      - contributing.md

hooks:
  - docs/api_page.py

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight:
      noclasses: true
  - pymdownx.superfences

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: [docs/docstrings.py]
            heading_level: 3
            inherited_members: [from_samples]
            members_order: source
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            merge_init_into_class: true
