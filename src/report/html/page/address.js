// The URL's hash and the history. A browser refuses a page that rewrites its URL at every turn of a wheel.

const PAUSE_MS = 150;

export class Address {
    /** @param {() => void} onWritten */
    constructor(onWritten) {
        this.onWritten = onWritten;
        this.hash = location.hash;
        this.series = '';
        this.pause = 0;
    }

    isWritten() {
        return this.hash === location.hash;
    }

    // Takes over what Back, or a new URL, has put there.
    read() {
        this.hash = location.hash;
        this.series = '';
    }

    /** @param {string} hash */
    replace(hash) {
        this.hash = hash;
        if (this.pause || this.isWritten()) return;
        history.replaceState(null, '', hash);
        this.pause = setTimeout(() => {
            this.pause = 0;
            this.replace(this.hash);
            this.onWritten();
        }, PAUSE_MS);
    }

    // Makes a step in the history, unless the last change was of the same series.
    /** @param {string} hash @param {string} series */
    step(hash, series) {
        if (hash === this.hash) return;
        if (series && series === this.series) {
            this.replace(hash);
            return;
        }
        if (!this.isWritten()) history.replaceState(null, '', this.hash);
        history.pushState(null, '', hash);
        this.hash = hash;
        this.series = series;
    }
}
