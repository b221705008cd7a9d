//! All of a model that decides its work.

/// A decoder of Llama's kind.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    pub layers: usize,
    /// The length of a token's row in the residual stream, and inside the feed-forward layer.
    pub hidden: usize,
    pub inner: usize,
    pub heads: usize,
    pub kv_heads: usize,
    pub head_size: usize,
    pub vocabulary: usize,
    pub heads_need: HeadStep,
}

/// What a model does to its queries, keys and values before the rotation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HeadStep {
    Nothing,
    /// As in Qwen 2.
    Bias,
    /// An RMS norm of each query and key, as in Qwen 3.
    Norm,
}

#[derive(Clone, Debug)]
pub struct Model {
    pub name: String,
    pub shape: Shape,
    /// Whether the embedding is also the weights of the logits.
    pub ties_embedding: bool,
    /// How many tokens its attention sees, where that slides.
    pub window: Option<usize>,
    /// What the real model does that the timed one does not.
    pub left_out: Option<&'static str>,
}

/// A matrix of weights. The queries', keys' and values' are one, and so are the gate's and its value's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Projection {
    Qkv,
    Output,
    GateUp,
    Down,
    Logits,
}

impl Projection {
    pub const ALL: [Self; 5] = [Self::Qkv, Self::Output, Self::GateUp, Self::Down, Self::Logits];
    pub const OF_A_LAYER: [Self; 4] = [Self::Qkv, Self::Output, Self::GateUp, Self::Down];

    pub fn name(self) -> &'static str {
        ["qkv", "output", "gate_up", "down", "logits"][self as usize]
    }
}

impl Shape {
    /// The length of a token's queries together.
    pub fn queries(self) -> usize {
        self.heads * self.head_size
    }

    /// The numbers that a token adds to one layer's cache.
    pub fn cached(self) -> usize {
        2 * self.kv_heads * self.head_size
    }

    /// So many heads of queries share one of keys and values.
    pub fn sharing(self) -> usize {
        self.heads / self.kv_heads
    }

    /// The lengths of its output and of its input.
    pub fn sides(self, projection: Projection) -> [usize; 2] {
        match projection {
            Projection::Qkv => [self.queries() + self.cached(), self.hidden],
            Projection::Output => [self.hidden, self.queries()],
            Projection::GateUp => [2 * self.inner, self.hidden],
            Projection::Down => [self.hidden, self.inner],
            Projection::Logits => [self.vocabulary, self.hidden],
        }
    }

    /// How many such matrices it has.
    pub fn count(self, projection: Projection) -> usize {
        if projection == Projection::Logits { 1 } else { self.layers }
    }

    /// The entries of all of them.
    pub fn weights(self, projection: Projection) -> u128 {
        self.sides(projection).iter().map(|&side| side as u128).product::<u128>()
            * self.count(projection) as u128
    }

    /// As a result's parameter, for a model that has no name of ours.
    pub fn describe(self) -> String {
        let Self { layers, hidden, inner, heads, kv_heads, head_size, vocabulary, heads_need } = self;
        let step = ["", ", bias", ", head norm"][heads_need as usize];
        format!(
            "{layers} layers of {hidden} and {inner}, {heads}/{kv_heads} heads of {head_size}{step}, {vocabulary} words"
        )
    }
}

impl Model {
    /// All but the gains and the biases, which are under a thousandth of them.
    pub fn parameters(&self) -> u128 {
        let embedding = if self.ties_embedding { 0 } else { self.shape.weights(Projection::Logits) };
        embedding + Projection::ALL.iter().map(|&own| self.shape.weights(own)).sum::<u128>()
    }
}
