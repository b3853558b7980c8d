// The transformer of mlc_core.networks.mlc, in plain JavaScript. A matrix is an array of rows.
// relabellings.js copies this class's source into a worker, so it may use nothing outside itself.
class Network {
  static HEADS = 8;
  static MOST_SYMBOLS = 40; // in an answer, with its EOS
  static NORM_EPSILON = 1e-5;

  /** `bytes` is a weights file: safetensors, in float32, with mlc_core's metadata. */
  constructor(bytes) {
    // The file holds the header's length, then the header in JSON, then the tensors.
    const headerStart = 8;
    const headerEnd = headerStart + new DataView(bytes.buffer).getUint32(0, true);
    const header = new TextDecoder().decode(bytes.subarray(headerStart, headerEnd));
    const { __metadata__: metadata, ...tensors } = JSON.parse(header);
    this.config = JSON.parse(metadata.mlc_core).config;
    this.weights = {};
    for (const [name, tensor] of Object.entries(tensors)) {
      const [start, end] = tensor.data_offsets;
      this.weights[name] = new Float32Array(bytes.buffer.slice(headerEnd + start, headerEnd + end));
    }
  }

  /** Return the colours that the network writes for a query, and whether it was cut off. */
  answer(study, query) {
    return Network.answerOf(this.steps(study, query));
  }

  static answerOf(steps) {
    const symbols = steps.map((step) => step.ranked[0].symbol);
    const truncated = symbols.at(-1) !== "EOS";
    return { colours: truncated ? symbols : symbols.slice(0, -1), truncated };
  }

  /** Decode greedily, and return what `decodeStep` gave for each symbol written. */
  steps(study, query) {
    const examples = study.flatMap(({ input, output }) => [...input, "IO", ...output, "SOS"]);
    const memory = this.encode([...query, "SOS", ...examples, "EOS"]);

    // Each decoder layer keeps the keys and values of the input, and of the answer so far.
    const layers = [];
    for (let number = 0; number < this.config.decoder_layers; number++) {
      const name = `transformer.decoder.layers.${number}`;
      const source = this.keysAndValues(`${name}.multihead_attn`, memory);
      layers.push({ name, source, written: [] });
    }

    const steps = [];
    let symbol = "SOS";
    while (symbol !== "EOS" && steps.length < Network.MOST_SYMBOLS) {
      const step = this.decodeStep(layers, symbol, steps.length);
      steps.push(step);
      symbol = step.ranked[0].symbol;
    }
    return steps;
  }

  /** Return a vector for each symbol of the input. */
  encode(symbols) {
    const tokens = symbols.map((symbol) => this.config.source_symbols.indexOf(symbol));
    let rows = tokens.map((token, position) => this.embed("input_embedding", token, position));
    for (let number = 0; number < this.config.encoder_layers; number++) {
      const name = `transformer.encoder.layers.${number}`;
      const context = this.keysAndValues(`${name}.self_attn`, rows);
      rows = rows.map((x) => {
        const attended = this.attend(`${name}.self_attn`, x, context);
        x = this.addAndNorm(`${name}.norm1`, x, attended.output);
        return this.addAndNorm(`${name}.norm2`, x, this.feedForward(name, x));
      });
    }
    return rows.map((x) => this.layerNorm("transformer.encoder.norm", x));
  }

  /**
   * Predict the symbol after `previous`. `ranked` has every symbol with its probability, the
   * likeliest first. `attention` has each layer's attention to each symbol of the input.
   */
  decodeStep(layers, previous, position) {
    const symbols = this.config.target_symbols;
    let x = this.embed("output_embedding", symbols.indexOf(previous), position);
    const attention = [];
    for (const { name, source, written } of layers) {
      written.push(...this.keysAndValues(`${name}.self_attn`, [x]));
      const toAnswer = this.attend(`${name}.self_attn`, x, written);
      x = this.addAndNorm(`${name}.norm1`, x, toAnswer.output);
      const toInput = this.attend(`${name}.multihead_attn`, x, source);
      x = this.addAndNorm(`${name}.norm2`, x, toInput.output);
      x = this.addAndNorm(`${name}.norm3`, x, this.feedForward(name, x));
      attention.push(toInput.meanWeights);
    }
    x = this.layerNorm("transformer.decoder.norm", x);
    const probabilities = Network.softmax([...this.linear("out.", x)]);
    const ranked = symbols.map((symbol, i) => ({ symbol, probability: probabilities[i] }));
    ranked.sort((a, b) => b.probability - a.probability);
    return { ranked, attention };
  }

  /** Return a token's embedding, plus the sinusoidal encoding of its position. */
  embed(name, token, position) {
    const { width } = this.config;
    const embedding = this.weights[`${name}.weight`].subarray(token * width, (token + 1) * width);
    return embedding.map((value, i) => {
      const isOdd = i % 2;
      const angle = position * 10000 ** (-(i - isOdd) / width);
      return value + (isOdd ? Math.cos(angle) : Math.sin(angle));
    });
  }

  /** Return a vector for each row, which holds its key and then its value. */
  keysAndValues(name, rows) {
    const { width } = this.config;
    return rows.map((x) => this.linear(`${name}.in_proj_`, x, width, 3 * width));
  }

  /** Apply multi-head attention from `x` to a context that `keysAndValues` made. */
  attend(name, x, context) {
    const { width } = this.config;
    const headWidth = width / Network.HEADS;
    const query = this.linear(`${name}.in_proj_`, x, 0, width);
    const mixed = new Float32Array(width);
    const meanWeights = new Float64Array(context.length); // over the heads
    for (let start = 0; start < width; start += headWidth) {
      const end = start + headWidth; // this head's part of each vector
      const scores = context.map((keyAndValue) => {
        let dotProduct = 0;
        for (let i = start; i < end; i++) dotProduct += query[i] * keyAndValue[i];
        return dotProduct / Math.sqrt(headWidth);
      });
      Network.softmax(scores).forEach((weight, row) => {
        const keyAndValue = context[row];
        for (let i = start; i < end; i++) mixed[i] += weight * keyAndValue[width + i];
        meanWeights[row] += weight / Network.HEADS;
      });
    }
    return { output: this.linear(`${name}.out_proj.`, mixed), meanWeights };
  }

  feedForward(name, x) {
    const hidden = this.linear(`${name}.linear1.`, x).map(Network.gelu);
    return this.linear(`${name}.linear2.`, hidden);
  }

  /** Apply a linear layer, and return its outputs numbered `from` up to `to`. */
  linear(prefix, x, from = 0, to = undefined) {
    const weight = this.weights[`${prefix}weight`];
    const y = this.weights[`${prefix}bias`].slice(from, to);
    const size = x.length;
    for (let row = 0; row < y.length; row++) {
      // Four separate sums, because the processor can work on them at once.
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

  /** Add a sublayer's output to its input, which is the residual connection, and normalise. */
  addAndNorm(name, x, output) {
    const sum = x.map((value, i) => value + output[i]);
    return this.layerNorm(name, sum);
  }

  layerNorm(name, x) {
    const scale = this.weights[`${name}.weight`];
    const shift = this.weights[`${name}.bias`];
    const mean = x.reduce((sum, value) => sum + value) / x.length;
    const variance = x.reduce((sum, value) => sum + (value - mean) ** 2, 0) / x.length;
    const deviation = Math.sqrt(variance + Network.NORM_EPSILON);
    return x.map((value, i) => ((value - mean) / deviation) * scale[i] + shift[i]);
  }

  static softmax(scores) {
    const highest = Math.max(...scores);
    const weights = scores.map((score) => Math.exp(score - highest));
    const total = weights.reduce((sum, weight) => sum + weight);
    return weights.map((weight) => weight / total);
  }

  /** GELU. JavaScript has no erf, so this uses Abramowitz and Stegun's formula 7.1.26. */
  static gelu(x) {
    const t = 1 / (1 + (0.3275911 * Math.abs(x)) / Math.SQRT2);
    const series =
      t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))));
    const erf = 1 - series * Math.exp((-x * x) / 2); // of |x| / √2, to within 1.5e-7
    return 0.5 * (x + Math.abs(x) * erf);
  }
}

/** The network, once its weights arrive. Unlike `fetch`, a script also loads from the disk. */
const networkReady = new Promise((resolve, reject) => {
  const script = document.createElement("script");
  script.src = new URL("weights.js", document.currentScript.src);
  script.onerror = () => reject(new Error("the weights could not be downloaded"));
  script.onload = () => {
    const text = atob(WEIGHTS);
    const bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
    resolve(new Network(bytes));
  };
  document.head.append(script);
});
networkReady.catch(() => {}); // it may fail before the page is ready to say so
