//! The call tree, with each proxy's hop folded into the call that it serves.

use txguard_trace::{CallKind, Flows, Frame, Purpose};

use super::{AccountId, CallId, SENDER, Scene, Side};

#[derive(Clone, Debug)]
pub(crate) struct Call<'t> {
    pub(crate) id: CallId,
    pub(crate) frame: Frame<'t>,
    /// The root is its own.
    pub(crate) parent: CallId,
    pub(crate) caller: AccountId,
    pub(crate) callee: AccountId,
    /// Zero without a selector.
    pub(crate) function: u32,
    pub(crate) purpose: Option<Purpose>,
    has_values: bool,
    pub(crate) depth: u32,
    /// The actions in its subtree, itself included. Zero if it is not an action.
    pub(crate) actions: u32,
    /// Its nearest ancestor in the same contract, if that contract is being entered again.
    pub(crate) outer: Option<CallId>,
    /// The last known function that was called on its contract, this one included, is a release.
    pub(super) releases: bool,
}

impl Call<'_> {
    pub(crate) fn is(&self, purpose: Purpose) -> bool {
        self.purpose == Some(purpose)
    }

    /// Whether it only sends the coin. A call whose data the source lost has no selector either.
    pub(crate) fn is_payment(&self) -> bool {
        self.function == 0 && (!self.frame.value().is_zero() || !self.has_values)
    }

    /// Whether it is known only to read. Some recordings leave that to the function's name.
    pub(crate) fn only_reads(&self) -> bool {
        self.frame.kind() == CallKind::StaticCall
            || matches!(self.purpose, Some(Purpose::Balance | Purpose::Price | Purpose::Read))
    }
}

impl<'t> Scene<'t> {
    /// What the sender passed, unless that is code to deploy.
    pub(crate) fn call_data(&self) -> &'t [u8] {
        let root = self.calls.first().filter(|root| !root.frame.kind().is_create());
        root.map_or(&[], |root| root.frame.input())
    }

    /// The words of the call data that look random, as those of signatures and proofs do.
    pub(crate) fn signature_words(&self) -> usize {
        let random = |word: &&[u8; 32]| {
            word[0] != 0xff && word.iter().filter(|&&byte| byte == 0).count() < 3
        };
        self.call_data().get(4..).unwrap_or_default().as_chunks().0.iter().filter(random).count()
    }

    /// Lists the calls, and returns the one that each frame belongs to.
    pub(super) fn read_calls(&mut self) -> Vec<CallId> {
        let mut call_of_frame = vec![CallId::default(); self.trace.frames().len()];
        for frame in self.trace.frames().filter(|frame| !frame.reverted()) {
            let parent = frame.parent().map(|parent| call_of_frame[parent.id().index()]);
            if let Some(parent) =
                parent.filter(|_| frame.kind().is_delegate() || frame.is_precompile())
            {
                call_of_frame[frame.id().index()] = parent;
                continue;
            }
            let (caller, depth) =
                parent.map_or((SENDER, 0), |parent| (self[parent].callee, self[parent].depth + 1));
            let callee = self.intern(frame.to().unwrap_or_default());
            if frame.kind().is_create() {
                (self[callee].created, self[callee].side) = (true, self[caller].side);
            } else if parent.is_none() && callee != super::SUPPLY {
                self[callee].side = self[callee].side.max(Side::Driven);
            }
            let (id, selector) = (CallId(self.calls.len() as u32), frame.selector());
            call_of_frame[frame.id().index()] = id;
            self.calls.push(Call {
                id,
                frame,
                parent: parent.unwrap_or_default(),
                caller,
                callee,
                function: selector.map_or(0, |selector| u32::from_be_bytes(selector.0)),
                purpose: selector.and_then(Purpose::of),
                has_values: self.trace.coverage().values,
                depth,
                actions: u32::from(
                    frame.kind().is_create() || frame.kind() == CallKind::SelfDestruct,
                ),
                outer: None,
                releases: false,
            });
        }
        self.link_calls();
        call_of_frame
    }

    /// Finds the calls that do something.
    pub(super) fn mark_actions(&mut self, flows: &Flows, call_of_frame: &[CallId]) {
        let approvals = flows
            .approvals()
            .iter()
            .filter_map(|approval| approval.frame)
            .map(|frame| call_of_frame[frame.index()]);
        for call in approvals.chain(self.moves.iter().map(|moved| moved.call)) {
            self.calls[call.index()].actions = 1;
        }
        for index in (0..self.calls.len()).rev() {
            let Call { parent, callee, actions, function, .. } = self.calls[index];
            if actions > 0 && index > 0 {
                self[parent].actions = self[parent].actions.max(1) + actions;
            }
            self[callee].acts |= actions > 1 || (actions > 0 && function != 0);
        }
    }

    /// Ties each call to the earlier ones in the same contract.
    fn link_calls(&mut self) {
        let (mut latest, mut releasing) = (self.per_account(None), self.per_account(false));
        for index in 0..self.calls.len() {
            let Call { id, callee, frame, purpose, .. } = self.calls[index];
            if purpose.is_some() && !self[id].only_reads() {
                releasing[callee.index()] =
                    purpose == Some(Purpose::Release) && !self[callee].created;
            }
            self[id].releases = releasing[callee.index()];

            // Each call that has returned is passed over once.
            let mut outer = latest[callee.index()].replace(id);
            while let Some(ended) = outer.filter(|&outer| !self[outer].frame.contains(frame.id())) {
                outer = self[ended].outer;
            }
            self[id].outer = outer;
        }
    }
}
