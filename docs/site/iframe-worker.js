// A page that was opened from disk may not start a worker, so the search runs in a hidden frame instead.
// The theme would fetch such a script from another host, unless it is given one of this name.
if (location.protocol === "file:") {
  window.Worker = class extends EventTarget {
    constructor(url) {
      super();
      const frame = Object.assign(document.createElement("iframe"), { hidden: true });
      frame.srcdoc = `<script>postMessage = data => parent.postMessage(data, "*")</script><script src="${url}"></script>`;
      const loaded = new Promise(resolve => frame.addEventListener("load", resolve));
      this.postMessage = data => loaded.then(() => frame.contentWindow.postMessage(data, "*"));
      addEventListener("message", ({ source, data }) => {
        if (source === frame.contentWindow) this.dispatchEvent(new MessageEvent("message", { data }));
      });
      document.body.append(frame);
    }
  };
}
