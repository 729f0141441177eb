// Long names, taken apart so that what tells them from each other stays in sight.

const SHORT_NAME = 40,
    LONGEST_NAME = 2000,
    DIFFERENCE_LENGTH = 28;

// With "…" for the arguments of templates and functions.
/** @param {string} name @returns {string} */
function withoutArguments(name) {
    const brief = name.replace(/([\w…\]] ?)(<[^<>]*>|\([^()]*\))/g, '$1…');
    return brief === name ? name : withoutArguments(brief);
}

/** @param {string} name */
export function briefName(name) {
    return withoutArguments(name.slice(0, LONGEST_NAME)).replace(/…/g, '');
}

// The function's own name, without scopes and arguments.
/** @param {string} name */
export function baseName(name) {
    return briefName(name).replace(/ const$/, '').replace(/.*(::|\/| )(?=.)/, '');
}

// From the word in which the name first differs from the most similar of the others.
/** @param {string} name @param {string[]} others */
function differenceOf(name, others) {
    let at = 0;
    for (const other of others) {
        let same = 0;
        while (same < name.length && name[same] === other[same]) same++;
        at = Math.max(at, same);
    }
    const word = /\w{0,12}$/.exec(name.slice(Math.max(at - 12, 0), at))?.[0] ?? '';
    return name.slice(at - word.length).slice(0, DIFFERENCE_LENGTH);
}

/**
 * For each name, a head that may be cut short and a tail that may not.
 * @param {string[]} names
 * @returns {[string, string][]}
 */
export function splitNames(names) {
    const briefs = names.map(name =>
        name.length > SHORT_NAME ? withoutArguments(name.slice(0, LONGEST_NAME)).replace(/…+/g, '…') : name,
    );
    return names.map((name, i) => {
        if (name.length <= SHORT_NAME) return [name, ''];
        const cut = Math.max(briefs[i].lastIndexOf('::'), briefs[i].length - DIFFERENCE_LENGTH, 0),
            ending = briefs[i].slice(cut);
        const alike = names.filter((other, j) => other !== name && briefs[j].endsWith(ending));
        const difference = alike.length > 0 ? differenceOf(name, alike) : '';
        return difference && !ending.includes(difference)
            ? [briefs[i], ` ${difference}`]
            : [briefs[i].slice(0, cut), ending];
    });
}
