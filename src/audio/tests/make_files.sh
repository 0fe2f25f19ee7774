#!/bin/sh
# Encodes the first 2 s of the synthetic check clip into files/, so that the tests need no encoder.
# Run it again whenever assets/check.ogg changes. Needs ffmpeg.
set -eu
cd "$(dirname "$0")/files"

encode() {
    name=$1
    shift
    ffmpeg -v error -y -t 2 -i ../../../../assets/check.ogg "$@" -map_metadata -1 -fflags +bitexact "$name"
}
picture="-f lavfi -i color=size=16x16:rate=2:duration=2"

encode stereo.mp3 -ar 44100 -af "pan=stereo|FL=c0|FR=c0" -q:a 6
encode headerless.mp3 -ar 22050 -q:a 5 -write_xing 0
encode mono.flac -sample_fmt s16
encode mulaw.aiff -ar 8000 -c:a pcm_mulaw
encode vorbis.ogg -ar 32000 -q:a 2 -page_duration 200000
encode silk.opus -b:a 12k -application voip -cutoff 8000 -page_duration 200000
encode hybrid.webm -ar 48000 -b:a 24k -application voip -cutoff 12000
encode celt.mp4 -ar 48000 -b:a 32k -application lowdelay -c:a libopus
encode surround.opus -ar 48000 -af "pan=5.1|FC=c0" -b:a 96k
encode aac.m4a -b:a 40k
encode adts.aac -ar 44100 -b:a 40k
encode adpcm.wav -c:a adpcm_ima_wav
encode video.mp4 $picture -c:v mpeg4 -ar 44100 -b:a 40k -movflags +faststart
encode video.mkv $picture -c:v mpeg4 -c:a libvorbis -cluster_time_limit 300
encode no-audio.mp4 $picture -c:v mpeg4 -an
encode no-audio.mkv $picture -c:v mpeg4 -an
encode surround.m4a -af "pan=5.1|FC=c0" -b:a 96k
encode dolby.mka -ar 32000 -c:a ac3 -b:a 32k
encode discrete.opus -ac 3 -mapping_family 255 -b:a 24k
encode no-audio.ogv $picture -c:v libtheora -an
encode windows.wma -b:a 32k
encode broadcast.ts -c:a mp2 -b:a 32k
