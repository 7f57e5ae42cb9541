# Zensical's settings. build.py adds the navigation, from the table of pages in README.md.
site_name: testbeam
site_description: Measure and improve AI agents in particle physics.
docs_dir: pages
site_dir: site
# So that the site also opens from a disk, without a server.
use_directory_urls: false
validation:
  invalid_links: true
  invalid_link_anchors: true
theme:
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
markdown_extensions:
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
plugins:
  - search
  - offline
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: google
            extensions: [examples.py]
            heading_level: 3
            separate_signature: true
            show_root_heading: true
            show_root_full_path: false
            show_signature_annotations: true
            show_source: false
