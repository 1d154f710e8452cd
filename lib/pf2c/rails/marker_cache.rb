# frozen_string_literal: true

module Pf2c
  # The markers of one kind of event, each made once: most of a request's are those of the last one too. They are found
  # by a digest, so that nothing of a payload is kept.
  class MarkerCache
    Labels = Native::Labels
    MAX_MARKERS = 2048

    # The block gets a payload and its context, and gives a marker's name and data. With `keys`, it reads no others.
    def initialize(keys = nil, &describe)
      @keys = keys
      @describe = describe
      @markers = {}
    end

    def fetch(payload, context)
      keys = @keys
      digest = Labels.digest(payload, keys, context) if keys
      @markers[digest] || make(payload, context, digest)
    end

    # Marks a block that has just ended. The message of its error may hold values.
    def add(payload, started, error)
      return Labels.span(fetch(payload, nil), started, nil) unless error

      name, data = @describe.call(payload, nil)
      Labels.span(name, started, data.merge(error: error.class.name))
    rescue StandardError
      nil # any library may send an event of this name, with a payload of its own
    end

    private

    def make(payload, context, digest)
      name, data = @describe.call(payload, context)
      marker = Labels.marker(name, data)
      @markers.clear if @markers.size >= MAX_MARKERS
      digest ? @markers[digest] = marker : marker
    end
  end
  private_constant :MarkerCache
end
