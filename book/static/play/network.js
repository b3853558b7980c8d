// The transformer of mlc_core.networks.mlc, decoding greedily. A matrix is an array of rows.
class Network {
  static HEADS = 8;
  static LIMIT = 40; // symbols decoded, EOS included

  /** `bytes` is a weights file in mlc_core's format, in float32. */
  constructor(bytes) {
    const start = 8 + new DataView(bytes.buffer).getUint32(0, true);
    const header = JSON.parse(new TextDecoder().decode(bytes.subarray(8, start)));
    const { __metadata__: metadata, ...tensors } = header;
    this.config = JSON.parse(metadata.mlc_core).config;
    this.weights = {};
    for (const [name, { data_offsets: [from, to] }] of Object.entries(tensors)) {
      this.weights[name] = new Float32Array(bytes.buffer.slice(start + from, start + to));
    }
  }

  /** The colours that it writes for a query, and whether it was cut off. */
  answer(study, query) {
    return Network.answerOf(this.steps(study, query));
  }

  static answerOf(steps) {
    const symbols = steps.map(({ ranked }) => ranked[0].symbol);
    const truncated = symbols.at(-1) !== "EOS";
    return { colours: truncated ? symbols : symbols.slice(0, -1), truncated };
  }

  /** For each symbol written: every choice with its chance, and each layer's attention to the input. */
  steps(study, query) {
    const examples = study.flatMap(({ input, output }) => [...input, "IO", ...output, "SOS"]);
    const memory = this.encode([...query, "SOS", ...examples, "EOS"]);
    const layers = Array.from({ length: this.config.decoder_layers }, (_, number) => {
      const name = `transformer.decoder.layers.${number}`;
      const source = this.keysAndValues(`${name}.multihead_attn`, memory);
      return { name, source, past: [] };
    });
    const steps = [];
    for (let symbol = "SOS"; symbol !== "EOS" && steps.length < Network.LIMIT; ) {
      steps.push(this.next(layers, symbol, steps.length));
      symbol = steps.at(-1).ranked[0].symbol;
    }
    return steps;
  }

  encode(symbols) {
    const known = this.config.source_symbols;
    let rows = symbols.map((symbol, at) => this.embed("input_embedding", known.indexOf(symbol), at));
    for (let number = 0; number < this.config.encoder_layers; number++) {
      const name = `transformer.encoder.layers.${number}`;
      const all = this.keysAndValues(`${name}.self_attn`, rows);
      rows = rows.map((x) => {
        x = this.norm(`${name}.norm1`, x, this.attend(`${name}.self_attn`, x, all));
        return this.norm(`${name}.norm2`, x, this.feedForward(name, x));
      });
    }
    return rows.map((x) => this.norm("transformer.encoder.norm", x));
  }

  next(layers, previous, at) {
    const known = this.config.target_symbols;
    let x = this.embed("output_embedding", known.indexOf(previous), at);
    const attention = [];
    for (const { name, source, past } of layers) {
      attention.push(source.map(() => 0));
      past.push(...this.keysAndValues(`${name}.self_attn`, [x]));
      x = this.norm(`${name}.norm1`, x, this.attend(`${name}.self_attn`, x, past));
      x = this.norm(`${name}.norm2`, x, this.attend(`${name}.multihead_attn`, x, source, attention.at(-1)));
      x = this.norm(`${name}.norm3`, x, this.feedForward(name, x));
    }
    const logits = this.linear("out.", this.norm("transformer.decoder.norm", x));
    const choices = Network.softmax([...logits]).map((chance, i) => ({ symbol: known[i], chance }));
    return { ranked: choices.sort((a, b) => b.chance - a.chance), attention };
  }

  embed(name, token, at) {
    const { width } = this.config;
    const row = this.weights[`${name}.weight`].subarray(token * width, (token + 1) * width);
    return row.map((value, i) => {
      const angle = at * 10000 ** (-(i - (i % 2)) / width);
      return value + (i % 2 ? Math.cos(angle) : Math.sin(angle));
    });
  }

  /** For each row, its key and then its value, in one vector. */
  keysAndValues(name, rows) {
    const { width } = this.config;
    return rows.map((x) => this.linear(`${name}.in_proj_`, x, width, 3 * width));
  }

  /** The heads' mean attention to each of `others` is added to `kept`. */
  attend(name, x, others, kept = undefined) {
    const { width } = this.config;
    const size = width / Network.HEADS;
    const query = this.linear(`${name}.in_proj_`, x, 0, width);
    const mixed = new Float32Array(width);
    for (let head = 0; head < width; head += size) {
      const scores = others.map((other) => {
        let sum = 0;
        for (let i = head; i < head + size; i++) sum += query[i] * other[i];
        return sum / Math.sqrt(size);
      });
      Network.softmax(scores).forEach((share, row) => {
        const other = others[row];
        if (kept) kept[row] += share / Network.HEADS;
        for (let i = head; i < head + size; i++) mixed[i] += share * other[width + i];
      });
    }
    return this.linear(`${name}.out_proj.`, mixed);
  }

  feedForward(name, x) {
    return this.linear(`${name}.linear2.`, this.linear(`${name}.linear1.`, x).map(Network.gelu));
  }

  /** The outputs numbered `from` to `to` of a linear layer. */
  linear(prefix, x, from = 0, to = undefined) {
    const weight = this.weights[`${prefix}weight`];
    const y = this.weights[`${prefix}bias`].slice(from, to);
    const size = x.length;
    for (let row = 0; row < y.length; row++) {
      // Four sums, which the processor can work on at once.
      let a = 0, b = 0, c = 0, d = 0;
      for (let i = 0, at = (from + row) * size; i < size; i += 4, at += 4) {
        a += weight[at] * x[i];
        b += weight[at + 1] * x[i + 1];
        c += weight[at + 2] * x[i + 2];
        d += weight[at + 3] * x[i + 3];
      }
      y[row] += a + b + c + d;
    }
    return y;
  }

  norm(name, x, residual = undefined) {
    if (residual) x = x.map((value, i) => value + residual[i]);
    const mean = x.reduce((a, b) => a + b) / x.length;
    const variance = x.reduce((sum, value) => sum + (value - mean) ** 2, 0) / x.length;
    const [scale, shift] = [this.weights[`${name}.weight`], this.weights[`${name}.bias`]];
    const spread = Math.sqrt(variance + 1e-5);
    return x.map((value, i) => ((value - mean) / spread) * scale[i] + shift[i]);
  }

  static softmax(scores) {
    const top = Math.max(...scores);
    const weights = scores.map((score) => Math.exp(score - top));
    const total = weights.reduce((a, b) => a + b);
    return weights.map((weight) => weight / total);
  }

  /** JavaScript has no erf. This is Abramowitz and Stegun's formula 7.1.26, good to 1.5e-7. */
  static gelu(x) {
    const t = 1 / (1 + (0.3275911 * Math.abs(x)) / Math.SQRT2);
    const series =
      t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))));
    return 0.5 * (x + Math.abs(x) * (1 - series * Math.exp((-x * x) / 2)));
  }
}

/** Fetched as a script, which unlike `fetch` also works in a book opened from the disk. */
const networkReady = new Promise((resolve, reject) => {
  const script = document.createElement("script");
  script.src = new URL("weights.js", document.currentScript.src);
  script.onerror = () => reject(new Error("The model's weights could not be loaded. Reload the page."));
  script.onload = () => {
    const text = atob(WEIGHTS);
    const bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
    resolve(new Network(bytes));
  };
  document.head.append(script);
});
