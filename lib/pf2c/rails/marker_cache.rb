# frozen_string_literal: true

module Pf2c
  # Markers in the engine's form, each made once: most of a request's are those of the last one too.
  class MarkerCache
    MAX_MARKERS = 2048

    # The block gets a text and its kind, and gives a marker's name and data.
    def initialize(&describe)
      @describe = describe
      @by_kind = {}
      @count = 0
    end

    # One with `more` data is made anew.
    def fetch(text, kind, more = nil)
      return make(text, kind, more) if more

      @by_kind[kind]&.[](text) || keep(text, kind)
    end

    private

    def make(text, kind, more)
      name, data = @describe.call(text, kind)
      Native::Labels.marker(name, more ? data.merge(more) : data)
    end

    def keep(text, kind)
      @by_kind.clear if ((@count += 1) % MAX_MARKERS).zero?
      (@by_kind[kind] ||= {})[text] = make(text, kind, nil)
    end
  end
  private_constant :MarkerCache
end
