// Tell require.js to find the widgets' modules on this site.
{
  const vendor = new URL("vendor/", document.currentScript.src).href;
  requirejs.config({
    waitSeconds: 0,
    paths: {
      anywidget: `${vendor}anywidget`,
      "@jupyter-widgets/html-manager/dist": `${vendor}html-manager`,
    },
  });
}
