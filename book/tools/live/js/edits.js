// The reader's edits, as {id of a cell: its source}, in the browser's storage and in links.

const IN_ADDRESS = "#edits=";

export class Edits {
  constructor(page) {
    this.key = `ewnn-edits:${new URL(`../../${page}`, import.meta.url).pathname}`;
  }

  // A link's edits last as long as their tab, and hide the reader's own without touching them.
  get fromLink() {
    return attempt(() => sessionStorage.getItem(this.key) !== null, false);
  }
  get storage() {
    return this.fromLink ? sessionStorage : localStorage;
  }

  all = () => attempt(() => parsed(this.storage.getItem(this.key) ?? "{}"), {});

  // Keep a source, or forget it if it is undefined. Returns whether the browser let us.
  set = (id, source) => attempt(() => !this.storage.setItem(this.key, JSON.stringify({ ...this.all(), [id]: source })), false);

  clear = () => attempt(() => this.storage.removeItem(this.key));

  link = (sources) => `${location.href.split("#")[0]}${IN_ADDRESS}${encoded(JSON.stringify(sources))}`;

  areInAddress = () => location.hash.startsWith(IN_ADDRESS);

  // Returns a sentence if the address has edits that cannot be taken.
  takeFromAddress() {
    if (!this.areInAddress()) return undefined;
    try {
      sessionStorage.setItem(this.key, JSON.stringify(parsed(decoded(location.hash.slice(IN_ADDRESS.length)))));
    } catch {
      return "The code in this link could not be read. The link may have been cut short.";
    }
    history.replaceState(null, "", location.href.split("#")[0]); // or a reload would undo later edits
    return undefined;
  }
}

const parsed = (text) => Object.fromEntries(Object.entries(JSON.parse(text)).filter(([, source]) => typeof source === "string"));

// Letters, digits and = only: a mail or a chat ends a link at a bracket or a quotation mark.
const encoded = (text) => btoa(encodeURIComponent(text)).replaceAll("+", "-").replaceAll("/", "_");
const decoded = (text) => decodeURIComponent(atob(text.replaceAll("-", "+").replaceAll("_", "/")));

// A browser may forbid storage, or have none left.
function attempt(action, otherwise) {
  try {
    return action();
  } catch {
    return otherwise;
  }
}
