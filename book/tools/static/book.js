// A link into a fold opens it.
function openFolds() {
  const target = document.getElementById(decodeURIComponent(location.hash.slice(1)));
  const fold = target?.closest("details");
  if (fold && !fold.open) {
    fold.open = true;
    target.scrollIntoView();
  }
}
addEventListener("hashchange", openFolds);

document.addEventListener("DOMContentLoaded", () => {
  openFolds();
  if (!window.MathJax) return;
  // ipywidgets typesets its labels through MathJax 2's queue, which is gone. Ours hold no formulas.
  MathJax.Hub = { Queue() {} };

  // A formula's lines are broken to fit the page, so they must be broken again when a phone is turned.
  const article = document.querySelector("article");
  let [width, timer] = [article.clientWidth];
  addEventListener("resize", () => {
    if (width === (width = article.clientWidth)) return;
    clearTimeout(timer);
    timer = setTimeout(() => MathJax.startup.document.rerenderPromise(MathJax._.core.MathItem.STATE.METRICS), 200);
  });
});
