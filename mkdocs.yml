site_name: cittert
site_description: Fits sky models to interferometer visibilities
site_dir: build/site
strict: true

nav:
  - A first fit: index.md
  - Installing: install.md
  - Guides:
      - A disc: disc.md
      - A galaxy: galaxy.md
      - A lensed galaxy: lens.md
      - Joint fits and stacking: joint.md
      - The telescope: telescope.md
      - A mosaic: mosaic.md
      - A line: lines.md
      - A star's mass, a galaxy's rotation: rotation.md
      - Antenna gains: gains.md
      - VLBI: closures.md
      - Your own sampler: sampler.md
      - From C and C++: c.md
      - From Rust: rust.md
      - From galario: galario.md
      - With no code: command.md
      - Examples: examples.md
  - Topics:
      - conventions.md
      - files.md
      - observations.md
      - models.md
      - fitting.md
      - sampling.md
      - profiles.md
      - imaging.md
      - spectra.md
      - gradients.md
      - compression.md
      - parallel.md
      - accuracy.md
      - performance.md
      - architecture.md
  - Python reference:
      - reference/data.md
      - reference/models.md
      - reference/fits.md
      - reference/plans.md
      - reference/images.md
      - reference/frameworks.md
      - reference/galario.md
      - python.md

exclude_docs: |
  *.py
  *.mk
  __pycache__/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  icon:
    logo: material/satellite-uplink
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight, toc.follow]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default }
    - { media: "(prefers-color-scheme: dark)", scheme: slate }

extra:
  polyfills: [site/iframe-worker.js]
extra_css: [site/style.css]
hooks: [docs/site/repository.py]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - search:
      separator: '[\s\-,:=()`/]+|\.(?!\d)'
  - offline
  - mkdocstrings:
      handlers:
        python:
          paths: [bindings/python]
          options:
            allow_inspection: false
            extensions: [docs/site/docstrings.py]
            filters: ["!^_"]
            members_order: source
            group_by_category: false
            merge_init_into_class: true
            docstring_section_style: list
            docstring_options: { warnings: false }
            separate_signature: true
            line_length: 1000 # the style sheet wraps them
            show_attribute_values: false
            show_bases: false
            show_labels: false
            show_overloads: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
