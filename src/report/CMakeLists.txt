cumatrix_layer(report USES judge checks github)
cumatrix_embed(cumatrix_report report_html "${PROJECT_SOURCE_DIR}/web/report.html")
cumatrix_embed(cumatrix_report report_css "${PROJECT_SOURCE_DIR}/web/report.css")
cumatrix_embed(cumatrix_report report_js "${PROJECT_SOURCE_DIR}/web/report.js")
