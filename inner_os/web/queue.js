// A list of cards that follows the journal. Cards are only ever added, and only at its end.

import { get } from "./api.js";
import { card } from "./card.js";
import { button, h, steady } from "./page.js";

const PAGE = 50;
// How many of those that are not shown yet are counted.
const AHEAD = 1000;

// `filter` is for the route `inbox`. `onchange` is called after each reading.
export function queue(filter, { selectable = false, onchange = () => {} } = {}) {
  const cards = new Map();
  const list = h("div", {});
  const more = button("Show more", showMore, { hidden: true, className: "more" });
  const self = { element: h("div", {}, list, more), cards, ids: null, isCut: false, refresh };
  const unseen = () => self.ids.filter((id) => !cards.has(id));

  async function read(ids) {
    const found = new Map();
    for (let at = 0; at < ids.length; at += 2 * PAGE) {
      const { proposals } = await get("inbox/proposals", { id: ids.slice(at, at + 2 * PAGE) });
      proposals.forEach((each) => found.set(each.id, each));
    }
    return found;
  }

  function add(found) {
    const made = [...found.values()].filter(({ id }) => !cards.has(id))
      .map((each) => card(each, { selectable }));
    made.forEach((each) => cards.set(each.proposal.id, each));
    list.append(...made.map((each) => each.element));
    more.hidden = unseen().length === 0;
    onchange();
    return made;
  }

  async function showMore() {
    const made = add(await read(unseen().slice(0, PAGE)));
    // They come where the button was.
    made.forEach((each) => each.pause());
    made[0]?.element.focus({ preventScroll: true });
  }

  async function refresh() {
    const began = performance.now();
    const { ids, more: isCut } = await get("inbox", { ...filter, limit: cards.size + AHEAD });
    const open = [...cards.keys()].filter((id) => cards.get(id).proposal.status === "pending");
    const arrived = more.hidden ? ids.filter((id) => !cards.has(id)).slice(0, PAGE) : [];
    const found = await read([...open, ...arrived]);
    const isFirst = self.ids === null;
    Object.assign(self, { ids, isCut });
    steady(() => {
      open.forEach((id) => cards.get(id).update(found.get(id), began));
      add(found).forEach((each) => isFirst || each.pause());
    });
  }

  return self;
}
