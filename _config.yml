title: Learning near interpolation
author: the ewnn developers
copyright: ""

# The one place for the repository's address. Once it is set, pages link to it and to Binder.
repository:
  url: ""
  branch: main
  path_to_book: book

# The address of the published site. Once it is set, the citation and the downloaded notebooks link to it.
html:
  baseurl: ""

# Where a reader's browser gets Python, NumPy and SciPy from, and the size of that download with the site's part.
pyodide:
  address: https://cdn.jsdelivr.net/pyodide/v314.0.3/full/
  megabytes: 45

only_build_toc_files: true
exclude_patterns: [".*", _build]
bibtex_bibfiles: [references.bib]

# book/tools runs each chapter once with papermill, and builds the site from those runs.
execute:
  execute_notebooks: "off"

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]

latex:
  latex_engine: xelatex
  use_jupyterbook_latex: false
  latex_documents:
    targetname: ewnn.tex

sphinx:
  recursive_update: true
  extra_extensions:
    - sphinx.ext.autodoc
    - sphinx.ext.napoleon
    - sphinx.ext.viewcode
    - sphinx_exercise
    - sphinx_proof
    - sphinx_multitoc_numbering
    - book.tools.hooks
  config:
    language: en
    autodoc_member_order: bysource
    autodoc_typehints: none
    napoleon_use_rtype: false
    napoleon_use_ivar: true
    default_role: code
    bibtex_default_style: plain
    bibtex_reference_style: author_year
    myst_heading_anchors: 0
    nb_merge_streams: true
    nb_render_markdown_format: myst
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    latex_elements:
      extraclassoptions: oneside
      fvset: \fvset{fontsize=\footnotesize}
    html_title: Learning near interpolation
    html_show_copyright: false
    html_context:
      default_mode: auto
    html_theme_options:
      navbar_persistent: []
      enable_search_shortcuts: false # "/" must reach whatever is being typed in. Ctrl-K still searches.
    # The macros also serve the PDF and the downloaded notebooks.
    mathjax3_config:
      loader:
        load: [ui/lazy]
      output:
        displayOverflow: linebreak
        linebreaks: {inline: true}
      options:
        lazyMargin: 800px
        menuOptions:
          # Screen readers get MathML. Generating speech as well takes seconds; MathJax's menu turns it on.
          settings: {assistiveMml: true, enrich: false, speech: false, braille: false}
      tex:
        macros:
          E: \mathbb{E}
          R: \mathbb{R}
          Normal: \mathcal{N}
          Tr: \operatorname{Tr}
          Var: \operatorname{Var}
          Cov: \operatorname{Cov}
          He: \operatorname{He}
          diag: \operatorname{diag}
          sign: \operatorname{sign}
          extr: \operatorname*{extr}
          mmse: \operatorname{mmse}
          dd: \mathrm{d}
          T: \mathsf{T}
          Pout: "{P_{\\mathrm{out}}}"
          asp: "{\\alpha_{\\mathrm{sp}}}"
          paper: ['\quad{\color{gray}\scriptstyle\text{[paper #1]}}', 1]
