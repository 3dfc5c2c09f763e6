//! The ledger's tree while it is being summed.

use rustc_hash::FxHashMap;
use tickscope_model::{LabelInfo, LabelKind};

/// Past this many accounts, new names share one called `(other)` under their parent.
const MAX_ACCOUNTS: usize = 250_000;

/// An index into [`Accounts`].
pub(super) type Id = u32;
pub(super) const ROOT: Id = 0;

/// What an account is called and what it stands for. Siblings of one name share an account.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Title {
    name: u32,
    pub kind: Option<LabelKind>,
    pub estimated: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Account {
    pub title: Title,
    pub parent: Id,
    pub bits: i64,
    pub count: u64,
    pub resent_bits: u64,
    /// The times that it had bits which no child claimed.
    pub unclaimed_count: u64,
}

/// Each account comes after its parent.
#[derive(Clone, Debug)]
pub(super) struct Accounts {
    pub list: Vec<Account>,
    children: FxHashMap<(Id, u32), Id>,
    names: Vec<String>,
    name_ids: FxHashMap<String, u32>,
}

impl Accounts {
    pub fn new() -> Self {
        let (children, name_ids) = Default::default();
        let mut accounts = Self { list: Vec::new(), children, names: Vec::new(), name_ids };
        let title = accounts.title("all", None);
        accounts.open(ROOT, title);
        accounts
    }

    pub fn title(&mut self, name: &str, kind: Option<LabelKind>) -> Title {
        let name = self.name_ids.get(name).copied().unwrap_or_else(|| {
            self.names.push(name.to_owned());
            self.name_ids.insert(name.to_owned(), self.names.len() as u32 - 1);
            self.names.len() as u32 - 1
        });
        Title { name, kind, estimated: false }
    }

    pub fn name(&self, title: Title) -> &str {
        &self.names[title.name as usize]
    }

    /// Adds to the account `title` under `parent`, and gives its id.
    #[inline]
    pub fn add(&mut self, parent: Id, title: Title, bits: i64, count: u64) -> Id {
        let id = match self.children.get(&(parent, title.name)) {
            Some(&id) => id,
            None => self.new_child(parent, title),
        };
        let account = &mut self.list[id as usize];
        account.bits = account.bits.saturating_add(bits);
        account.count += count;
        account.title.estimated |= title.estimated;
        id
    }

    #[cold]
    fn new_child(&mut self, parent: Id, mut title: Title) -> Id {
        if self.list.len() >= MAX_ACCOUNTS && self.name(title) != LabelInfo::UNATTRIBUTED {
            title = self.title("(other)", None);
        }
        self.children.get(&(parent, title.name)).copied().unwrap_or_else(|| {
            let id = self.open(parent, title);
            self.children.insert((parent, title.name), id);
            id
        })
    }

    fn open(&mut self, parent: Id, title: Title) -> Id {
        let account =
            Account { title, parent, bits: 0, count: 0, resent_bits: 0, unclaimed_count: 0 };
        self.list.push(account);
        self.list.len() as Id - 1
    }

    /// Whether the account is one that takes the overflow, below which nothing is told apart.
    #[inline]
    pub fn is_overflow(&self, id: Id) -> bool {
        id as usize >= MAX_ACCOUNTS
    }

    /// The bits that the account at `path` would have after [`Self::balance`].
    pub fn bits_at(&self, path: &[String]) -> Option<i64> {
        let child = |id: Id, name: &String| self.children.get(&(id, *self.name_ids.get(name)?));
        let (last, above) = path.split_last()?;
        let parent = above.iter().try_fold(ROOT, |id, name| child(id, name).copied())?;
        let own = child(parent, last).map(|&id| self.list[id as usize].bits);
        if last != LabelInfo::UNATTRIBUTED {
            return own;
        }
        let children = self.list[parent as usize + 1..].iter().filter(|it| it.parent == parent);
        let claimed: i64 = children.map(|child| child.bits).sum();
        Some(self.list[parent as usize].bits - claimed + own.unwrap_or(0))
    }

    /// Counts `bits` as resent in the account and in all above it.
    pub fn add_resent(&mut self, mut id: Id, bits: u32) {
        while id != ROOT {
            self.list[id as usize].resent_bits += u64::from(bits);
            id = self.list[id as usize].parent;
        }
        self.list[ROOT as usize].resent_bits += u64::from(bits);
    }

    /// What a title of `other` is here.
    pub fn translate(&mut self, other: &Self, title: Title) -> Title {
        Title { name: self.title(other.name(title), None).name, ..title }
    }

    /// Gives the id that each of `other`'s accounts has here.
    pub fn merge(&mut self, other: &Self) -> Vec<Id> {
        let mut ids = Vec::with_capacity(other.list.len());
        for (account, index) in other.list.iter().zip(0..) {
            let id = if index == ROOT {
                let root = &mut self.list[ROOT as usize];
                (root.bits, root.count) = (root.bits + account.bits, root.count + account.count);
                ROOT
            } else {
                let title = self.translate(other, account.title);
                self.add(ids[account.parent as usize], title, account.bits, account.count)
            };
            self.list[id as usize].resent_bits += account.resent_bits;
            self.list[id as usize].unclaimed_count += account.unclaimed_count;
            ids.push(id);
        }
        ids
    }

    /// Gives each account that has children one more, for the bits that they do not claim.
    pub fn balance(&mut self) {
        let mut claimed = vec![None; self.list.len()];
        for account in &self.list[1..] {
            *claimed[account.parent as usize].get_or_insert(0) += account.bits;
        }
        let title = self.title(LabelInfo::UNATTRIBUTED, Some(LabelKind::Overhead));
        for (claimed, id) in claimed.into_iter().zip(0..) {
            let Account { bits, unclaimed_count, parent, .. } = self.list[id as usize];
            let is_direction = id != ROOT && parent == ROOT;
            if let Some(claimed) = claimed.or(is_direction.then_some(0)).filter(|&it| it != bits) {
                self.add(id, title, bits - claimed, unclaimed_count);
            }
        }
    }
}
