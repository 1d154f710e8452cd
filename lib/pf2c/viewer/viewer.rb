# frozen_string_literal: true

require_relative "../boot/engine"
require_relative "../output/formats"

module Pf2c
  # Puts the files of this folder together as one page, which either holds its data or asks the server for it.
  module Viewer
    STYLES = %w[theme.css layout.css panels.css units.css].freeze

    # In Base64 nothing from a profile can be taken for markup. Browsers parse many pieces faster than one long text.
    class DataWriter
      def initialize(io)
        @io = io
      end

      def write(bytes) = @io.write(%(<data value="#{[bytes].pack("m0")}"></data>))
    end

    class << self
      # The html format.
      def write(selection, io, options)
        base = options[:base]
        share_metric(selection, base) if base
        head, tail = halves(connect: "'none'")
        io.write(head)
        embed(io, "profile") { |data| selection.export("viewer", data, options.merge(gzip: true)) }
        embed(io, "answers") { |data| selection.compress(answers(selection), data) }
        embed_base(io, base, selection) if base
        io.write(tail)
      end

      def served_page = halves(connect: "'self'").join

      # As in pf2c diff, recordings in different time modes are compared by CPU time, which both have.
      def share_metric(selection, base)
        is_lacking = !base.model.metrics.assoc(selection.metric)
        selection.use_metric("cpu") if is_lacking && [selection, base].all? { _1.model.metrics.assoc("cpu") }
        selection
      end

      def answers(selection) = Formats::Buffer.new.tap { Native.write_viewer_answers(selection, _1) }.bytes

      def diff(before, after)
        buffer = Formats::Buffer.new
        Native.write_viewer_diff(before, after, buffer)
        buffer.bytes
      end

      private

      # The page before its data, and after it.
      def halves(connect:)
        nonce = Random.urandom(16).unpack1("H*").to_s
        pieces = { "{{policy}}" => policy(nonce, connect), "{{style}}" => style(nonce),
                   "{{scripts}}" => scripts(nonce) }
        read("page.html").split("{{data}}").map { |half| half.gsub(/\{\{\w+\}\}/, pieces) }
      end

      def policy(nonce, connect)
        "default-src 'none'; script-src 'nonce-#{nonce}'; style-src 'nonce-#{nonce}'; img-src data:; " \
          "connect-src #{connect}; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
      end

      def style(nonce) = %(<style nonce="#{nonce}">\n#{STYLES.map { |name| read(name) }.join("\n")}</style>)

      # A relative import means nothing in a data: URL, so each becomes a name in the import map.
      def scripts(nonce)
        imports = Late.files("viewer").keys.grep(/\.js\z/).sort.map do |name|
          code = "#{read(name).gsub(%(from "./), %(from "pf2c/))}//# sourceURL=pf2c/#{name}\n"
          %("pf2c/#{name}": "data:text/javascript;base64,#{[code].pack("m0")}")
        end
        <<~HTML
          <script type="importmap" nonce="#{nonce}">{"imports": {#{imports.join(",\n")}}}</script>
          <script type="module" nonce="#{nonce}">import "pf2c/main.js";</script>
        HTML
      end

      def embed_base(io, base, selection)
        embed(io, "base") { |data| base.export("viewer-base", data, { gzip: true }) }
        embed(io, "diff") { |data| selection.compress(diff(base, selection), data) }
      end

      def embed(io, name)
        io.write(%(<div id="data-#{name}" hidden>))
        yield DataWriter.new(io)
        io.write("</div>\n")
      end

      def read(name) = Late.files("viewer").fetch(name)
    end
  end
  private_constant :Viewer
end
