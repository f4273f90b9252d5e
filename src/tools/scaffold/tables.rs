//! Writes the values of a manifest as a person would.

use toml_edit::{Array, DocumentMut, Item, Table, value};

use super::names::unsubstituted;

const LONGEST_LIST: usize = 82;

/// Adds a list unless it is empty. A long one gets a line for each item.
pub fn add_list(table: &mut Table, key: &str, items: impl IntoIterator<Item = impl AsRef<str>>) {
    let mut list: Array = items.into_iter().map(|item| unsubstituted(item.as_ref())).collect();
    if list.is_empty() {
        return;
    }

    if list.to_string().len() > LONGEST_LIST {
        list.iter_mut().for_each(|item| item.decor_mut().set_prefix("\n    "));
        list.set_trailing_comma(true);
        list.set_trailing("\n");
    }
    insert(table, key, value(list));
}

/// The text of a table, under the header `name`.
pub fn document(name: &str, table: Table) -> String {
    let mut document = DocumentMut::new();
    insert(&mut document, name, table.into());
    document.to_string()
}

/// The parts of a dotted key get no header of their own.
fn insert(table: &mut Table, key: &str, item: Item) {
    let Some((first, rest)) = key.split_once('.') else {
        table[key] = item;
        return;
    };

    let mut parent = Table::new();
    parent.set_implicit(true);
    parent.set_dotted(item.is_value());
    let parent = table.entry(first).or_insert(parent.into());
    insert(parent.as_table_mut().expect("only tables have dotted keys"), rest, item);
}
