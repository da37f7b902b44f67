// A page that was opened from disk may not start a worker, so the search runs in a hidden frame instead.
// The theme would fetch such a script from another host, unless it is given one of this name.
if (location.protocol === "file:") {
  window.Worker = class extends EventTarget {
    constructor(url) {
      super();
      const frame = Object.assign(document.createElement("iframe"), { hidden: true });
      frame.srcdoc = `<script src="${url}"></script>`;
      const sender = target => data => target.dispatchEvent(new MessageEvent("message", { data }));
      const loaded = new Promise(resolve => frame.addEventListener("load", resolve));
      loaded.then(() => (frame.contentWindow.postMessage = sender(this)));
      this.postMessage = data => loaded.then(() => sender(frame.contentWindow)(data));
      document.body.append(frame);
    }
  };
}
