// Sphinx finds the pages. This finds the passage, quotes it with its formulas, and leads to it.
// Sphinx's own highlighter is of no use here: it would cut into the formulas' TeX and the widgets' data.
{
  const NOT_PROSE = ".math, script, style, button, summary, .headerlink, .jupyter-widgets";
  const PASSAGES = "h1, h2, h3, h4, p, td, dt, pre";

  // The words that hold a stem. The stemmer writes "theori" for "theory".
  const pattern = (stems) => {
    const parts = stems.map((stem) => _escapeRegExp(stem).replace(/i$/, "[iy]"));
    return new RegExp(parts.map((part) => (part.length > 2 ? `\\p{L}*${part}\\p{L}*` : `(?<!\\p{L})${part}(?!\\p{L})`)).join("|"), "giu");
  };

  const texts = (root) => {
    const found = [];
    const walker = root.ownerDocument.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) if (!walker.currentNode.parentElement.closest(NOT_PROSE)) found.push(walker.currentNode);
    return found;
  };

  // The first passage with the most of the stems, best as a phrase. Prose goes before code.
  const passage = (root, stems) => {
    const patterns = stems.map((stem) => pattern([stem]));
    patterns.push(new RegExp(patterns.map((one) => one.source).join("\\P{L}+"), "iu"));
    let [best, most] = [undefined, 0];
    for (const each of root.querySelectorAll(PASSAGES)) {
      const text = texts(each).map((node) => node.data).join("");
      const score = patterns.filter((one) => text.match(one)).length - (each.matches("pre") ? 0.5 : 0);
      if (score > most) [best, most] = [each, score];
    }
    return best;
  };

  const highlight = (root, stems) => {
    for (const node of texts(root)) {
      for (const { 0: word, index } of [...node.data.matchAll(pattern(stems))].reverse()) {
        const range = new Range();
        range.setStart(node, index);
        range.setEnd(node, index + word.length);
        range.surroundContents(Object.assign(document.createElement("span"), { className: "highlighted" }));
      }
    }
  };

  // A passage as words and whole formulas.
  const pieces = (node) => {
    if (node.nodeType === Node.TEXT_NODE) return node.data.split(/(?<=\s)(?=\S)/);
    if (node.matches?.(".math")) {
      const textContent = [...node.childNodes].map((each) => each.data ?? "").join("");
      return [Object.assign(document.createElement("span"), { className: "math nohighlight", textContent })];
    }
    return node.matches?.(NOT_PROSE) ? [] : [...node.childNodes].flatMap(pieces);
  };

  const typeset = (element) =>
    window.MathJax?.startup?.promise.then(() => {
      // Lazy typesetting leaves blank some of the formulas that come after the page has loaded.
      MathJax.startup.document.options.lazyAlwaysTypeset = ["#search-results"];
      return MathJax.typesetPromise([element]);
    });

  const summary = (html, terms, ending) => {
    const stems = [...terms];
    const article = new DOMParser().parseFromString(html, "text/html").querySelector("article");
    const linked = article.ownerDocument.getElementById(ending.split("#")[1]);
    const root = linked ?? article;
    const all = pieces(root.matches(".math") ? root : (passage(root, stems) ?? root.querySelector("p") ?? root));
    const start = Math.max(0, all.findIndex((piece) => piece.match?.(pattern(stems))) - 15);
    const quote = Object.assign(document.createElement("p"), { className: "context" });
    quote.append(start ? "… " : "", ...all.slice(start, start + 40), all.length > start + 40 ? " …" : "");
    typeset(quote);
    return quote;
  };

  // Before Sphinx starts the search, which it does on the same event.
  const improveSearch = () => {
    const { query, _performSearch: find } = Search;
    // "89", "eq. 89" and "paper (89)" all ask for (89), under which equations.py has indexed it.
    Search.query = (text) => query(text.replace(/^[\s[]*(?:paper|eq[a-z.]*)?\s*\(?(\d+(?:\.\d+)?)\)?[\s\]]*$/i, "($1)"));
    Search._performSearch = (text, stems, ...rest) => {
      const asked = stems.size ? `?${new URLSearchParams({ highlight: [...stems].join(" ") })}` : "";
      return find(text, stems, ...rest).map(([page, title, anchor, ...more]) => [page, title, asked + anchor, ...more]);
    };
    Search.makeSearchSummary = summary;
  };

  const showPassage = () => {
    const address = new URL(location);
    const stems = address.searchParams.get("highlight")?.split(" ").filter(Boolean);
    const article = document.querySelector("article");
    if (!stems?.length || !article) return;
    address.searchParams.delete("highlight");
    history.replaceState(history.state, "", address);
    const found = passage(article, stems);
    highlight(article, stems);
    if (!location.hash) place.hold(found?.querySelector(".highlighted"), innerHeight / 3);
  };

  document.addEventListener("DOMContentLoaded", () => {
    if (typeof Search !== "undefined") improveSearch();
    showPassage();
  });
}
