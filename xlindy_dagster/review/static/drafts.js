// Unsaved edits, kept by the tab so that they outlast a reload.

const key = (sheetId) => `draft ${sheetId}`;

export const draftOf = (sheetId) => JSON.parse(sessionStorage.getItem(key(sheetId)) ?? "null");
export const dropDraft = (sheetId) => sessionStorage.removeItem(key(sheetId));

export function keepDraft(sheetId, draft) {
  try {
    sessionStorage.setItem(key(sheetId), JSON.stringify(draft));
  } catch {
    // The storage is full. The browser still asks before the page is left.
    dropDraft(sheetId);
  }
}
