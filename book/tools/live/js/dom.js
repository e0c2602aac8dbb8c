// Small helpers for the page and its worker. Every text goes in as a text node, never as markup.

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export const button = (label, onclick) => element("button", { type: "button", onclick }, label);

export async function download(address) {
  const response = await fetch(new URL(address, import.meta.url));
  if (!response.ok) throw new Error(`${response.status} for ${response.url}`);
  return response;
}

// A browser remembers a failed import until the page is reloaded, but not a failed fetch. So we fetch first.
export async function imported(address) {
  await (await download(address)).text();
  return import(new URL(address, import.meta.url));
}
