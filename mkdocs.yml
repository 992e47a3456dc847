site_name: robustelm
site_description: Fast non-linear regression that stays accurate when many training targets are wrong

nav:
  - Start: index.md
  - installing.md
  - choosing.md
  - Tutorials:
      - tutorials/audit.md
      - tutorials/prices.md
      - tutorials/labels.md
      - tutorials/sensor.md
  - Guide:
      - tables.md
      - review.md
      - audit.md
      - groups-and-time.md
      - words.md
      - explain.md
      - classification.md
      - auto.md
      - Prices, counts and errors: targets.md
      - methods.md
      - search.md
      - scikit-learn.md
      - saving.md
      - large-data.md
      - streams.md
      - limits.md
  - api.md
  - Measurements:
      - accuracy.md
      - benchmarks.md
      - reselm-paper.md
      - suber-paper.md
      - data.md
  - architecture.md

exclude_docs: tools/
watch: [python]

# A strict build fails on each of these.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # so that the site works offline
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]

extra_css: [style.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]  # read as text, so the site builds without the compiled core
          options:
            docstring_style: numpy
            docstring_section_style: list
            extensions: [docs/tools/docstrings.py]
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_labels: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_symbol_type_heading: true
