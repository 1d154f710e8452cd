# frozen_string_literal: true

require_relative "boot/engine"
require_relative "errors"
require_relative "output/formats"
require_relative "input/delays"
require_relative "input/loader"
require_relative "output/output"

module Pf2c
  # What a recording found. It is decoded on first use, so stopping and saving a recording stay cheap.
  class Profile
    # One method's cost: milliseconds for a metric of time, else the metric's own unit.
    Row = Data.define(:name, :file, :line, :self, :total)
    # A text report gets every table, since its reader has no flag to ask for more.
    TEXT_ROWS = 15
    private_constant :Row, :TEXT_ROWS

    class << self
      # Several files are merged. A directory stands for the profiles in it.
      def load(*paths)
        raise Error, "no profile was named" if paths.empty?

        new(model: Loader.load(paths.flatten))
      end

      def _load(bytes) = new(bytes:)

      private

      # `window` is [from, to], in microseconds since the epoch.
      def from_bytes(bytes, window: nil) = new(bytes:, window:)

      private :new
    end

    def initialize(model: nil, bytes: nil, window: nil)
      @model = model
      @bytes = bytes
      @window = window
    end

    # Without a `format`, the name of the file decides, and else it is :msgpack.
    def write(path_or_io, format: nil)
      output = Output.new(path_or_io)
      format = format ? Formats.check(format) : Formats.for_name(output.path) || :msgpack
      save(output, format)
      self
    end

    # The methods with the most self cost. A nil `limit` gives them all.
    def top(metric: nil, limit: 20)
      check_limit(limit)
      Delays.new(metric:).add_to(model)
      chosen = selection
      chosen.use_metric(metric.to_s.tr("_", "-")) if metric
      timed = chosen.unit == "microseconds"
      chosen.top(limit).map do |name, file, line, own, total|
        Row.new(name, file, line, timed ? own / 1000.0 : own, timed ? total / 1000.0 : total)
      end
    end

    def stats = @stats ||= selection.stats

    # Marshal keeps the chunks, which `pf2c report` finds again without Marshal.load.
    def _dump(_level)
      buffer = Formats::Buffer.new
      write(buffer, format: :msgpack)
      buffer.bytes
    end

    def inspect = "#<#{self.class}>"

    private

    def model = @model ||= Loader.decode(@bytes || "", "the recording")

    def selection
      all = Native::Selection.new(model)
      window = @window
      window ? all.keep_window(window[0], window[1]) : all
    end

    def check_limit(limit)
      return if limit.nil? || (limit.is_a?(Integer) && limit.between?(0, 2**32))

      raise Error, "limit must be a whole number from 0 up, not #{limit.inspect}"
    end

    def save(output, format)
      output.open do |io|
        if format == :msgpack && copy_will_do?(output)
          Loader.each_piece(@bytes || "") { |piece| io.write_and_free(piece) }
        else
          Delays.new(format:, filtered: !@window.nil?).add_to(model)
          Formats.write(format, selection, io, { gzip: output.gzip?, limit: TEXT_ROWS })
        end
      end
    rescue StandardError => e
      raise unless e.is_a?(Error) || output.caused?(e)

      raise WriteError.new(output.failure(e), profile: self)
    end

    def copy_will_do?(output)
      bytes = @bytes
      !bytes.nil? && @window.nil? && (bytes.byteslice(0, 2)&.b == Loader::GZIP_MAGIC) == output.gzip?
    end
  end
end
