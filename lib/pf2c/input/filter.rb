# frozen_string_literal: true

require_relative "../boot/engine"
require_relative "../errors"
require_relative "delays"
require_relative "unit_filter"

module Pf2c
  # Which samples a report is about. Threads, pids and focus patterns are alternatives; labels must all hold.
  class Filter
    THREADS_TO_NAME = 8
    LATEST_TIME = 0x7fff_ffff_ffff_ffff

    # `from` and `to` are microseconds after the start of the profile; `window` is two times since the epoch.
    # `last` is microseconds before its end. `format` is that of the output.
    def initialize(metric: nil, threads: [], pids: [], labels: [], from: nil, to: nil, last: nil, units: nil,
                   focus: [], ignore: [], native: true, mine: false, window: nil, format: nil)
      @metric = metric
      @threads = threads
      @pids = pids
      @labels = labels
      @from = from
      @to = to
      @last = last
      @units = units
      @focus = focus
      @ignore = ignore
      @native = native
      @mine = mine
      @window = window
      @format = format
    end

    # A byte for each frame of the model: 1 where the block holds for its name and file.
    def self.frame_flags(model) = model.frames.map { |name, file| yield(name, file) ? 1 : 0 }.pack("C*")

    # Whether #narrow needs the span of the profile before it is read.
    def needs_span? = !@last.nil?

    # Has an empty model leave out events as it reads. It still needs #select. `from` counts from the start of the
    # profile, which a later chunk may move, so it applies only to input that can be read again with the `span` found.
    def narrow(model, rereadable:, span: nil)
      first = span ? first_offset(span) : @from
      from, to = [(first if rereadable), @to].map { |offset| offset && [offset, LATEST_TIME].min }
      delays.prepare(model)
      model.keep_times(from, to, span&.first) if from || to
      # A unit is needed even if only a part of its work has the label.
      @labels.each { |key, value| model.keep_label(key, value) } unless @units
    end

    # Yields the reason if no unit is slow enough.
    def select(model, &)
      delays.add_to(model)
      selection = Native::Selection.new(model)
      metric = @metric
      selection.use_metric(metric.to_s.tr("_", "-")) if metric
      keep_times(selection, model)
      keep_threads(selection, model.threads) if by_thread?
      selection.keep_idle if @threads.any?
      @labels.each { |key, value| selection.keep_label(key, value) }
      keep_stacks(selection, model)
      keep_tail(selection, &)
      selection
    end

    # Names a wanted label that the profile does not have, and those that it has.
    def missing_label(model)
      pairs = model.label_pairs if @labels.any?
      key, value = (@labels - pairs).first if pairs
      return unless pairs && key

      values = pairs.filter_map { |own_key, own_value| own_value if own_key == key }.uniq
      return "the profile has no label #{key} (it has #{some_of(pairs.map(&:first).uniq)})" if values.empty?

      "the profile has no label #{key}=#{value} (it has #{some_of(values)})"
    end

    private

    def delays
      filtered = by_thread? || [*@labels, *@focus, *@ignore, @from, @to, @last, @units, @window].any?
      Delays.new(metric: @metric, format: @format, filtered:)
    end

    def by_thread? = @threads.any? || @pids.any?

    # Units are ranked last, among those that the other filters leave.
    def keep_tail(selection, &)
      last = @last
      words = [last && "the last #{UnitFilter.words_for(last)}",
               @units&.apply(selection, among_some: by_thread? || [@from, @to, last].any?, &)].compact
      selection.describe(": #{words.join(", ")}") if words.any?
    end

    def first_offset(span)
      last = @last
      last ? [span[1] - span[0] - last, @from || 0].max : @from
    end

    def keep_stacks(selection, model)
      selection.keep_application if @mine
      selection.focus(matching_frames(model, @focus)) if @focus.any?
      selection.ignore(matching_frames(model, @ignore)) if @ignore.any?
      selection.hide_native unless @native
    end

    def keep_times(selection, model)
      span = model.span
      from, to = [first_offset(span), @to].map { |offset| offset && [span[0] + offset, LATEST_TIME].min }
      selection.keep_window(from, to)
      window = @window
      selection.keep_window(window[0], window[1]) if window
    end

    def keep_threads(selection, threads)
      check_pids(threads.map { |_name, _tid, pid| pid }.uniq)
      check_threads(threads)
      flags = threads.map do |name, tid, pid|
        named = @threads.empty? || @threads.any? { |wanted| thread?(wanted, name, tid) }
        named && (@pids.empty? || @pids.include?(pid)) ? 1 : 0
      end
      selection.keep_threads(flags.pack("C*"))
    end

    def thread?(wanted, name, tid) = wanted == name || wanted == tid.to_s || File.fnmatch?(wanted, name)

    def check_pids(known)
      missing = (@pids - known).first
      raise Error, "the profile has no process #{missing} (it has #{some_of(known)})" if missing
    end

    def check_threads(threads)
      missing = @threads.find { |wanted| threads.none? { |name, tid, _pid| thread?(wanted, name, tid) } }
      return unless missing

      raise Error, "the profile has no thread #{missing.inspect} (it has #{some_of(threads.map(&:first).uniq)})"
    end

    def some_of(names)
      return "none" if names.empty?

      rest = names.size - THREADS_TO_NAME
      names.first(THREADS_TO_NAME).join(", ") + (rest.positive? ? " and #{rest} more" : "")
    end

    def matching_frames(model, patterns)
      Filter.frame_flags(model) do |name, file|
        patterns.any? { |pattern| pattern.match?(name) || (!file.empty? && pattern.match?(file)) }
      end
    end
  end
  private_constant :Filter
end
