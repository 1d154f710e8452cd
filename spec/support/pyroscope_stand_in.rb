# frozen_string_literal: true

require "json"
require "open3"
require "tempfile"

# Answers on loopback as Pyroscope's /ingest does, and reads what it is sent with a library that pf2c does not use.
class PyroscopeStandIn
  READER = File.expand_path("readers/pprof.mjs", __dir__)

  Upload = Struct.new(:path, :query, :headers, :body) do
    def profile
      @profile ||= Tempfile.create("upload", binmode: true) do |file|
        file.write(body)
        file.close
        JSON.parse(Open3.capture2("node", READER, file.path).first)
      end
    end

    # What Pyroscope files it under, by the rules of pkg/og/convert/pprof/profile.go.
    def family
      types = profile["types"].map(&:first)
      return "wall" if types.include?("wall")

      types.filter_map { |type| type.include?("cpu") ? "process_cpu" : ("memory" if type.match?(/alloc_|inuse_/)) }
           .first || types.last
    end

    def profile_types = profile["types"].map { [family, *_1, *profile["periodType"]].join(":") }

    # Of each sample, as Pyroscope merges them: those of the request win.
    def labels
      fixed = query["name"][/\{(.*)\}/, 1].split(",").to_h { _1.split("=", 2) }
      own = { "__name__" => family, "__delta__" => "false", "pyroscope_spy" => query["spyName"],
              "service_name" => query["name"][/[^{]*/] }
      profile["samples"].map { _1["labels"].to_h.merge(fixed, own) }
    end

    # {"root;leaf" => its first value}
    def totals
      profile["samples"].each_with_object(Hash.new(0)) do |sample, sums|
        sums[sample["stack"].reverse.map(&:first).join(";")] += sample["values"].first
      end
    end
  end

  # Every request, and those that it took.
  attr_reader :requests, :taken
  # How the next requests are answered: [status, headers, body], or something to call first.
  attr_reader :script

  def initialize(**tls)
    require "webrick/https"
    @requests = []
    @taken = []
    @script = []
    @server = WEBrick::HTTPServer.new(BindAddress: "127.0.0.1", Port: 0, Logger: WEBrick::Log.new(nil, 0),
                                      AccessLog: [], **tls)
    @server.mount_proc("/") { |request, response| answer(request, response) }
    @thread = Thread.new { @server.start }
    Thread.pass until @server.status == :Running
  end

  def url = "http#{"s" if @server[:SSLEnable]}://127.0.0.1:#{@server[:Port]}"

  def stop
    @server.shutdown
    @thread.join
  end

  private

  def answer(request, response)
    upload = Upload.new(request.path, URI.decode_www_form(request.query_string).to_h,
                        request.header.transform_values(&:first), request.body)
    requests << upload
    step = script.shift
    response.status, headers, response.body = (step.respond_to?(:call) ? step.call : step) || [200, {}, ""]
    headers.each { |name, value| response[name] = value }
    taken << upload if response.status == 200
  end
end
