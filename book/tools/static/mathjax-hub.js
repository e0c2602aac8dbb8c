// ipywidgets typesets its labels through MathJax 2's queue, which MathJax 3 no longer has.
// Our labels hold no formulas, so a queue that does nothing will serve.
document.addEventListener("DOMContentLoaded", () => {
  if (window.MathJax) window.MathJax.Hub = { Queue() {} };
});
