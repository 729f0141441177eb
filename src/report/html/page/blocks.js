// Reads what block.c writes.

const BLOCKS = document.querySelectorAll('script[type="application/octet-stream"]');
export const MODEL_BLOCK = BLOCKS.length - 1;

/** @param {number} number */
function inflate(number) {
    const text = atob(BLOCKS[number].textContent ?? '');
    const bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
    const stream = new DecompressionStream('deflate'),
        writer = stream.writable.getWriter();
    // A fault is reported to the reader as well.
    writer
        .write(bytes)
        .then(() => writer.close())
        .catch(() => {});
    return new Response(stream.readable);
}

/** @param {number} number */
export function readJson(number) {
    return inflate(number).json();
}

class Codes {
    /** @param {Uint8Array} bytes */
    constructor(bytes) {
        this.bytes = bytes;
        this.at = 0;
    }

    next() {
        const {bytes} = this;
        let at = this.at,
            code = 0,
            shift = 0;
        // Small integers are much the fastest, and most codes fit one.
        for (; shift < 28; shift += 7) {
            const byte = bytes[at++];
            code |= (byte & 0x7f) << shift;
            if (byte < 0x80) break;
        }
        for (let scale = 2 ** 28; bytes[at - 1] >= 0x80; scale *= 0x80) code += (bytes[at++] & 0x7f) * scale;
        this.at = at;
        return code;
    }

    /** @param {number} length */
    take(length) {
        this.at += length;
        return this.bytes.subarray(this.at - length, this.at);
    }
}

// The block's columns, each still to be decoded.
/** @param {number} number */
export async function readColumns(number) {
    const codes = new Codes(new Uint8Array(await inflate(number).arrayBuffer()));
    const columns = [];
    while (codes.at < codes.bytes.length) columns.push(codes.take(codes.next()));
    return columns;
}

/** @param {Uint8Array} column */
export function decodeColumn(column) {
    const UNDEFINED = 1,
        MILLIONTHS = 3;
    const codes = new Codes(column),
        numbers = new Float64Array(column.length);
    let count = 0;
    while (codes.at < column.length) {
        const code = codes.next();
        if ((code & 1) === 0) numbers[count++] = code / 2;
        else if (code === UNDEFINED) numbers[count++] = NaN;
        else if (code === MILLIONTHS) numbers[count++] = codes.next() / 1e6;
        else numbers[count++] = new DataView(column.buffer, codes.take(8).byteOffset).getFloat64(0, true);
    }
    return numbers.slice(0, count);
}
