# frozen_string_literal: true

# zlib burns CPU without the GVL, in parallel with a thread that runs Ruby.
require "zlib"
require_relative "truth"

def phase_compress(text) = Zlib.deflate(text, Zlib::BEST_COMPRESSION)
def phase_ruby = Truth.compute(300_000)

text = Random.new(1).bytes(1_500_000).unpack1("H*")
compressor = Thread.new { Truth.repeat { Truth.time(:cpu, :phase_compress, text) } }
computer = Thread.new do
  Truth.repeat do
    Truth.time(:cpu, :phase_ruby)
    sleep 0.005
  end
end
[compressor, computer].each(&:join)
Truth.report
