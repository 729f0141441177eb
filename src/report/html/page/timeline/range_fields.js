// The two fields for a range of time. They never overwrite what is being typed.
import {byId, inputById} from '../dom.js';
import {formatMoment} from '../format.js';
import {snapRange, timeOf} from '../view.js';

const rangeFields = () => ['range-from', 'range-to'].map(inputById);

// A field's `defaultValue` is what the page last put there or took from it.
/** @param {Profile} profile @param {View} view */
export function showRangeFields({model, timeStep}, {range}) {
    const ends = range?.map(slice => timeOf(model, slice)) ?? [model.start, timeOf(model, model.sliceCount)];
    byId('range-fault').textContent = '';
    rangeFields().forEach((field, i) => {
        const isFocused = field === document.activeElement,
            text = formatMoment(ends[i]);
        field.step = formatMoment(model.period * timeStep);
        if (field.value === text || (isFocused && field.value !== field.defaultValue)) return;
        field.value = field.defaultValue = text;
        if (isFocused) field.select();
    });
}

/** @param {import('./input.js').Controls} controls */
export function listenToRangeFields({profile, now, go}) {
    const {start, end} = profile.model;
    for (const field of rangeFields())
        field.addEventListener('change', async () => {
            const [from, to] = rangeFields().map((each, i) => (each.value ? each.valueAsNumber : [start, end][i]));
            const fault =
                from >= end || to <= start
                    ? `The run lasts from ${formatMoment(start)} to ${formatMoment(end)} s`
                    : from >= to && 'The start must come before the end';
            byId('range-fault').textContent = fault || '';
            if (fault) return;
            field.defaultValue = field.value;
            await go({range: snapRange(profile, from, to >= end ? Infinity : to)}, 'range');
            showRangeFields(profile, now());
        });
}
