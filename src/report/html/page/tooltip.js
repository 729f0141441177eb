// The one box that follows the pointer, or the keys in the flame graph.
import {byId, refill} from './dom.js';

/** @param {{clientX: number, clientY: number}} event @param {Child[]} children */
export function showTooltip(event, children) {
    const GAP = 14,
        tooltip = byId('tooltip');
    refill(tooltip, children);
    tooltip.hidden = false;
    const {width, height} = tooltip.getBoundingClientRect();
    const left = Math.max(Math.min(event.clientX + GAP, document.documentElement.clientWidth - width - GAP), 0);
    const top = event.clientY + GAP + height < innerHeight ? event.clientY + GAP : event.clientY - GAP - height;
    tooltip.style.transform = `translate(${left}px, ${top}px)`;
}

export function hideTooltip() {
    byId('tooltip').hidden = true;
}
