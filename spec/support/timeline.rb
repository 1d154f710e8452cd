# frozen_string_literal: true

require "json"
require "stringio"
require "zlib"

# The markers and labels of a profile, as its exports show them.
class Timeline
  Marker = Data.define(:name, :data, :from_ms, :to_ms) do
    def covers?(other) = from_ms <= other.from_ms && other.to_ms <= to_ms
  end
  ENGINES_OWN = /\A(?:Labels\z|Blocked\z|Waiting for the GVL\z|.*\bGC\b)/

  def self.of_file(path = "profile.msgpack") = new(Pf2c::Profile.load(path))

  # The profile that a viewer page holds, as text.
  def self.embedded_in(page) = Zlib.gunzip(page.scan(/<data value="(.*?)">/).map { _1[0].unpack1("m0") }.join)

  def initialize(profile)
    @profile = profile
  end

  # Those made under all of the labels.
  def markers(**labels)
    firefox = JSON.parse(export("firefox", labels))
    rows = firefox["threads"].flat_map { _1["markers"].values_at("name", "data", "startTime", "endTime").transpose }
    all = rows.map do |name, data, from, to|
      Marker.new(firefox["shared"]["stringArray"][name], data["details"], from, to || from)
    end
    all.reject { ENGINES_OWN.match?(_1.name) }.sort_by(&:to_ms)
  end

  def names(**) = markers(**).map(&:name)

  def data(**) = markers(**).to_h { [_1.name, _1.data] }

  def stacks(**labels) = export("collapsed", labels)

  private

  def export(format, labels)
    selection = labels.reduce(@profile.send(:selection)) { |kept, (key, value)| kept.keep_label(key.to_s, value) }
    StringIO.new.tap { selection.export(format, _1, {}) }.string.force_encoding(Encoding::UTF_8)
  end
end
