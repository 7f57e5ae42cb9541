sed -i s/null/30/ results/yields.yaml
