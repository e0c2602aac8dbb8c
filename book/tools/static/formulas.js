// What MathJax needs besides its settings in _config.yml. This runs after those, and before MathJax.
if (window.MathJax) {
  // The site has one renderer. With another among the menu's stored choices, no formula would be drawn.
  try {
    const { renderer, ...others } = JSON.parse(localStorage.getItem("MathJax-Menu-Settings")) ?? {};
    if (renderer) localStorage.setItem("MathJax-Menu-Settings", JSON.stringify(others));
  } catch {
    // MathJax cannot read them either.
  }

  // The symbol, fraction or root with which a node begins (at 0) or ends (at -1).
  const edge = (node, at) => {
    if (!node || node.isToken || ["mfrac", "msqrt", "mroot", "mtable"].includes(node.kind)) return node;
    return edge(node.childNodes.at(/^m(sub|sup|under|over)/.test(node.kind) ? 0 : at), at);
  };
  const text = (node) => (node.isToken ? node.getText() : "");
  const isThinSpace = (node) => node.kind === "mstyle" && parseFloat(edge(node, 0)?.attributes.get("width")) < 0.3;
  const isQuotient = (node) => node.kind === "mfrac" && !/^[∂d]$/.test(text(edge(node.childNodes[0], -1) ?? node));
  const isVariable = (node) => /^\p{L}$/u.test(text(node)) && !/normal|double/.test(node.attributes.getExplicit("mathvariant"));

  // Only where it is sure: f(x), an operator with its argument, and ∂/∂x of something are no products.
  const isProduct = (left, right, spaced) => {
    const closed = /^[)\]}⟩]$/.test(text(left)) || isQuotient(left) || left.kind === "msqrt";
    if (!(closed || left.kind === "mn" || isVariable(left))) return false;
    if (/^([∏∑∫]|min|max|inf|sup|lim)$/.test(text(right))) return true;
    return (closed || spaced) && (/^[([{⟨]$/.test(text(right)) || ["mi", "mn", "mfrac", "msqrt"].includes(right.kind));
  };

  // Put TeX's \* between the factors of a displayed product. It shows as × if the line is broken there.
  const markProducts = ({ math, data }) => {
    if (!math.display) return;
    const rows = [];
    data.root.walkTree((node) => void (/mrow$/i.test(node.kind) && rows.push(node)));
    for (const row of rows) {
      let [left, spaces] = [undefined, []];
      for (const node of [...row.childNodes]) {
        if (isThinSpace(node)) {
          spaces.push(edge(node, 0));
          continue;
        }
        const right = edge(node, 0);
        if (left && right && isProduct(left, right, spaces.length > 0)) {
          const times = data.nodeFactory.create("token", "mo", { linebreakmultchar: "×" }, "\u2062");
          row.childNodes.splice(row.childNodes.indexOf(node), 0, times);
          times.parent = row;
          for (const other of [...spaces, right]) {
            if (["mo", "mspace"].includes(other.kind)) other.attributes.set("linebreak", "nobreak");
          }
        }
        [left, spaces] = [edge(node, -1), []];
      }
    }
  };
  MathJax.tex.postFilters = [[markProducts, -6.5]]; // before the nodes inherit their attributes

  document.addEventListener("DOMContentLoaded", async () => {
    // ipywidgets typesets its labels through MathJax 2's queue, which is gone. Ours hold no formulas.
    MathJax.Hub = { Queue() {} };
    await MathJax.startup?.promise;
    const page = MathJax.startup?.document;
    if (!page) return;
    page.menu.menu.findID("Settings", "Renderer").disable();

    // A formula's lines are broken to fit the page, so they must be broken again when a phone is turned.
    const article = document.querySelector("article") ?? document.body;
    let [width, timer] = [article.clientWidth];
    addEventListener("resize", () => {
      if (width === (width = article.clientWidth)) return;
      clearTimeout(timer);
      timer = setTimeout(() => page.rerenderPromise(MathJax._.core.MathItem.STATE.METRICS), 200);
    });
  });
}
